package engine_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"example.com/cksvd/engine"
)

func ExampleTrain() {
	// Each sample is a multiple of one of three directions in the plane.
	Y := engine.Matrix{Rows: 3000, Cols: 2}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range Y.Rows {
		sin, cos := math.Sincos(float64(i%3) * math.Pi / 3)
		length := random.NormFloat64()
		Y.Data = append(Y.Data, length*cos, length*sin)
	}

	ctx, coding := context.Background(), engine.Coding{Sparsity: 1}
	D, err := engine.Train(ctx, Y, engine.Settings{Atoms: 3, Coding: coding})
	if err != nil {
		log.Fatal(err)
	}
	encoder, err := engine.NewEncoder(D, coding, 0)
	if err != nil {
		log.Fatal(err)
	}
	fit, err := encoder.Encode(ctx, Y, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d atoms leave a squared error of %.4f\n", D.Rows, fit.SquaredError)
	// Output: 3 atoms leave a squared error of 0.0000
}

func ExampleEncoder_Encode() {
	D := engine.Matrix{Rows: 3, Cols: 3, Data: []float64{1, 0, 0, 0, 1, 0, 0, 0, 1}}
	Y := engine.Matrix{Rows: 2, Cols: 3, Data: []float64{3, 0, -2, 0.25, 1, 0}}
	encoder, err := engine.NewEncoder(D, engine.Coding{Coder: "lasso", Lambda: 0.5}, 0)
	if err != nil {
		log.Fatal(err)
	}
	_, err = encoder.Encode(context.Background(), Y, func(codes *engine.Codes) error {
		for i := range len(codes.Start) - 1 {
			from, to := codes.Start[i], codes.Start[i+1]
			fmt.Printf("atoms %d, weights %.2f\n", codes.Index[from:to], codes.Value[from:to])
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// atoms [0 2], weights [2.50 -1.50]
	// atoms [1], weights [0.50]
}
