package restore

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"example.com/cksvd/engine/words"
)

// Summary sums up a Job. Its Result is over all files.
type Summary struct {
	Result
	SigmaEstimated *bool    `json:"sigma_estimated,omitempty"`
	Files          []Result `json:"files"`
	AlreadyDone    int      `json:"already_done"`
	PassedOver     int      `json:"passed_over"`
	Ranks          int      `json:"ranks"`
	Threads        int      `json:"threads"`
	Seconds        float64  `json:"seconds"`
}

// String is the PSNR, if there is a reference.
func (s *Summary) String() string {
	if s.PSNR == nil {
		return ""
	}
	return fmt.Sprintf("PSNR %.2f dB\n", *cmp.Or(*s.PSNR, new(math.Inf(1))))
}

// A Result is one file's.
type Result struct {
	In  string `json:"in,omitempty"`
	Out string `json:"out"`
	*Noise
	Channels []*Noise `json:"channels,omitempty"` // if there are several
	Filled   *int64   `json:"filled,omitempty"`
	// PSNR is absent without a reference, and null if the output equals it.
	PSNR **float64 `json:"psnr,omitempty"`
}

// Noise is the mean over the tiles and channels that have any.
type Noise struct {
	Kind   string   `json:"noise"` // gaussian or poisson, as most have it
	Sigma  float64  `json:"sigma"`
	Gain   *float64 `json:"gain,omitempty"`
	Offset *float64 `json:"offset,omitempty"`
}

func (t noiseTally) summary() *Noise {
	if 2*t.Poisson > t.Noisy {
		return &Noise{"poisson", t.Sigma, &t.Gain, &t.Offset}
	}
	return &Noise{Kind: "gaussian", Sigma: t.Sigma}
}

func (n *Noise) String() string {
	if n.Gain != nil {
		return fmt.Sprintf("Poisson noise of gain %.4g and offset %.4g, so sigma %.4g at the mean level", *n.Gain, *n.Offset, n.Sigma)
	}
	return fmt.Sprintf("Gaussian noise of sigma %.4g", n.Sigma)
}

func (r *run) result(in, out string, found findings, psnr *float64) Result {
	result := Result{In: in, Out: out}
	if r.Reference != "" {
		result.PSNR = &psnr
	}
	if r.settings.Inpaint {
		result.Filled = &found.Filled
		return result
	}
	result.Noise = found.overChannels().summary()
	for _, c := range found.Channels {
		if len(found.Channels) > 1 {
			result.Channels = append(result.Channels, c.summary())
		}
	}
	return result
}

func (r *run) summarise() error {
	s := Summary{PassedOver: r.listing.unreadable, Ranks: r.Task.Size, Threads: r.Threads}
	var all findings
	var psnr, scored float64
	for _, f := range r.files {
		if f.failed.Load() {
			s.PassedOver++
			continue
		}
		var last outputNote
		if err := r.ledger.Note(string(f.Name), &last); err != nil {
			return err
		}
		s.Files, s.AlreadyDone = append(s.Files, r.result(string(f.In), filepath.Clean(r.ledger.Path(string(f.Name))), last.Findings, last.PSNR)), s.AlreadyDone+count(f.already)
		if last.PSNR != nil {
			psnr, scored = psnr+*last.PSNR, scored+1
		}
		last.Findings.Channels = []noiseTally{last.Findings.overChannels()}
		all.add(last.Findings)
	}
	if len(s.Files) == 0 {
		return errors.New("none of the inputs could be used")
	}
	if s.Result = s.Files[0]; r.toFolder {
		if s.Result = r.result("", r.Out, all, nil); scored > 0 {
			*s.PSNR = new(psnr / scored)
		}
	}
	if !r.settings.Inpaint {
		s.SigmaEstimated = new(r.settings.Sigma == nil)
	}
	s.Seconds = r.Seconds()
	r.Summary = s
	r.report(s)
	if all.Left > 0 {
		r.FallShort(fmt.Errorf("%s could not be filled, in pages or channels with no known pixel; the rest is written", words.Counted(all.Left, "value")))
	}
	r.ledger.Close(r.toFolder)
	return nil
}

func (r *run) report(s Summary) {
	switch {
	case s.Filled != nil:
		r.Infof("filled %s", words.Counted(*s.Filled, "value"))
	case *s.SigmaEstimated:
		r.Infof("found %s", s.Noise)
	default:
		r.Infof("took %s", s.Noise)
	}
	if !r.toFolder {
		r.Infof("wrote %s", r.Out)
		return
	}
	r.Infof("wrote %s to %s, and found %d done already", words.Counted(len(s.Files)-s.AlreadyDone, "file"), r.Out, s.AlreadyDone)
	if s.PassedOver > 0 {
		r.FallShort(fmt.Errorf("%s of %d could not be used, and got no new output", words.Counted(s.PassedOver, "input"), len(s.Files)+s.PassedOver))
	}
}
