// Command sum times the sum of a long vector over ranks that mpirun has started, as allreduce.c does for MPI.
//
//	mpirun -n 4 sum VALUES REPEATS RENDEZVOUS
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"time"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/slurm"
	"example.com/cksvd/slurm/mesh"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: sum VALUES REPEATS RENDEZVOUS")
	}
	values, badValues := strconv.Atoi(os.Args[1])
	repeats, badRepeats := strconv.Atoi(os.Args[2])
	task, err := slurm.Detect()
	check(errors.Join(badValues, badRepeats, err))
	g, err := graph.New("auto", task.Size, 0)
	check(err)
	links, err := task.Join(context.Background(), slurm.Options{Config: mesh.Config{Graph: g, Timeout: time.Minute}, Rendezvous: os.Args[3], Interface: "lo"})
	check(err)
	group := consensus.NewGroup(g, task.Rank, links)

	v, seconds := make([]float64, values), make([]float64, repeats)
	for n := range seconds {
		for i := range v {
			v[i] = float64(i)
		}
		check(group.Sum(nil))
		start := time.Now()
		check(group.Sum(v))
		check(group.Sum(nil))
		seconds[n] = time.Since(start).Seconds()
		if v[values-1] != float64(task.Size*(values-1)) {
			log.Fatal("the sum is wrong")
		}
	}
	check(links.Close())
	if slices.Sort(seconds); task.Rank == 0 {
		fmt.Println(seconds[repeats/2])
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
