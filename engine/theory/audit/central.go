package audit

import (
	"context"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/parallel"
)

// code codes all sites, and returns the size of the largest code.
func (a *Audit) code(ctx context.Context, sites []*site, tau float64) (most int, err error) {
	parallel.Do(a.Threads, len(sites), func(_, i int) {
		if ctx.Err() == nil {
			sites[i].code(tau)
		}
	})
	for _, s := range sites {
		most = max(most, s.mostAtoms)
	}
	return most, context.Cause(ctx)
}

// updateCentrally is K-SVD's sweep over the atoms, with an exact SVD for each.
// watch, if not nil, sees each atom's E_R by site while the residuals are E_k.
func (a *Audit) updateCentrally(ctx context.Context, sites []*site, watch func(k int, E []engine.Matrix, s spectrum)) error {
	for k := range a.start.D.Rows {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		E := withdraw(sites, k)
		eigen, err := decompose(E)
		if err != nil {
			return err
		}
		if watch != nil {
			watch(k, E, eigen)
		}
		for _, s := range sites {
			s.restore(k, eigen.top, a.start.DRef)
		}
	}
	return nil
}

func withdraw(sites []*site, k int) []engine.Matrix {
	E := make([]engine.Matrix, len(sites))
	for i, s := range sites {
		E[i] = s.withdraw(k)
	}
	return E
}

// chooseTau finds a τ at which no code of the centralized run, in any
// iteration, exceeds the sparsity, and returns the size of the largest code. A
// τ that was given stays. One τ serves every iteration, since train takes one.
func (a *Audit) chooseTau(ctx context.Context) (tau float64, most int, err error) {
	tau = a.Settings.Lambda
	chosen := tau == 0
	sites := newSites(a.Sites, a.start.D)
	if chosen {
		if tau, err = a.leastTau(ctx, sites, 0); err != nil {
			return 0, 0, err
		}
	}
	for t := 0; t < a.Settings.Iters; t++ {
		size, err := a.code(ctx, sites, tau)
		if err != nil {
			return 0, 0, err
		}
		most = max(most, size)
		if chosen && size > a.Settings.Sparsity {
			if tau, err = a.leastTau(ctx, sites, tau); err != nil {
				return 0, 0, err
			}
			sites, most, t = newSites(a.Sites, a.start.D), 0, -1
		} else if err := a.updateCentrally(ctx, sites, nil); err != nil {
			return 0, 0, err
		}
	}
	return tau, most, nil
}

// leastTau walks down from where all codes are empty, and returns the last τ
// above floor at which none exceeds the sparsity. Its steps of 5% are also
// what keeps τ off a breakpoint of the lasso's path, where P1 would fail.
func (a *Audit) leastTau(ctx context.Context, sites []*site, floor float64) (float64, error) {
	tau := 0.0
	for _, s := range sites {
		for i := range s.Y.Rows {
			tau = max(tau, 1.1*floats.Norm(s.Y.Row(i), 2))
		}
	}
	floor = max(floor*1.02, tau*1e-4) // exactly sparse data never exceed the sparsity
	for _, step := range []float64{0.5, 0.95} {
		for {
			// Three digits are easy to type again.
			next, _ := strconv.ParseFloat(strconv.FormatFloat(tau*step, 'g', 3, 64), 64)
			if next <= floor {
				break
			}
			most, err := a.code(ctx, sites, next)
			if err != nil {
				return 0, err
			}
			if most > a.Settings.Sparsity {
				break
			}
			tau = next
		}
	}
	return max(tau, floor), nil
}
