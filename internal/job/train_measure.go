package job

import (
	"context"
	"fmt"
	"math"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
)

// measureShare of the samples that training coded are coded again, at the least, to measure the model.
const measureShare = 0.03

// measures are the finished model's, on the corpus and on the holdout. An RMSE that is not known is NaN.
type measures struct{ corpus, holdout engine.Measure }

// measureModel finds what score would say of the model that is about to be written. It is collective.
func (t *training) measureModel(ctx context.Context) (err error) {
	t.watch.begin(otherWork)
	t.final = measures{engine.Measure{RMSE: math.NaN()}, engine.Measure{RMSE: math.NaN()}}
	if t.Unmeasured && t.holdout == nil {
		return nil
	}
	D := t.trainer.BorrowDictionary()
	if !t.exact() { // the sites' atoms differ, and only rank 0's are written, unless each site keeps its own
		keepsOwn := []float64{truth(t.Task.Rank == 0 && HasRank(t.Out))}
		if err = t.Group.Max(keepsOwn); err == nil && keepsOwn[0] == 0 {
			if t.Task.Rank != 0 {
				clear(D.Data)
			}
			err = t.Group.Sum(D.Data)
		}
	}
	if err == nil && t.holdout != nil {
		t.final.holdout, err = t.scoreHoldout(ctx, D)
	}
	if err == nil && !t.Unmeasured {
		t.final.corpus, err = t.trainer.Measure(ctx, D, t.corpus.Source, int64(measureShare*t.history.last(samplesColumn)))
	}
	return err
}

// record puts what is known into the model.
func (m measures) record(model *ckio.Model) {
	if known(m.corpus.RMSE) != nil {
		model.Usage = m.corpus.Usage
		model.Final.RMSE, model.Final.StandardError = []float64{m.corpus.RMSE}, []float64{m.corpus.RMSE * m.corpus.StandardError}
	}
	if known(m.holdout.RMSE) != nil {
		model.Final.HoldoutRMSE = []float64{m.holdout.RMSE}
	}
}

// finalStatus is the status with the model's own figures in place of the last batch's.
func (t *training) finalStatus() string {
	s, m := t.status(), t.final.corpus
	if known(m.RMSE) == nil {
		return s.String()
	}
	s.RMSE, s.RelativeError, s.NonZeros, s.HoldoutRMSE = m.RMSE, m.Normalized/t.dataRMS, m.NonZeros, t.final.holdout.RMSE
	if m.StandardError > engine.WantedError {
		return fmt.Sprintf("%s; the rmse has a standard error of %.2g%%, and score gives it exactly", s, 100*m.StandardError)
	}
	return s.String()
}

func known(x float64) *float64 {
	if x-x != 0 {
		return nil
	}
	return &x
}
