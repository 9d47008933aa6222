package restore

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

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
	Hot      *int64   `json:"hot_pixels,omitempty"`
	// Removed is the size of what was taken out, as a share of the noise's, and Structure its excess correlation.
	Removed   *float64 `json:"removed,omitempty"`
	Structure *float64 `json:"removed_structure,omitempty"`
	Widened   bool     `json:"made_float32,omitempty"`
	Filled    *int64   `json:"filled,omitempty"`
	// PSNR is absent without a reference, and null if the output equals it.
	PSNR **float64 `json:"psnr,omitempty"`
}

// Noise is the mean over the tiles and channels that have any.
type Noise struct {
	Kind   string    `json:"noise"` // gaussian, poisson, correlated or rician, as most have it
	Sigma  float64   `json:"sigma"`
	Gain   *float64  `json:"gain,omitempty"`
	Offset *float64  `json:"offset,omitempty"`
	Range  []float64 `json:"sigma_range,omitempty"` // if it varies
}

func (t noiseTally) summary() *Noise {
	n := &Noise{Kind: "gaussian", Sigma: t.Sigma}
	switch {
	case 2*t.Poisson > t.Noisy:
		n.Kind, n.Gain, n.Offset = "poisson", &t.Gain, &t.Offset
	case 2*t.Rician > t.Noisy:
		n.Kind = "rician"
	case 2*t.Correlated > t.Noisy:
		n.Kind = "correlated"
	}
	if t.Strongest > 0 {
		n.Range = []float64{t.Weakest, t.Strongest}
	}
	return n
}

func (n *Noise) String() string {
	name := map[string]string{"gaussian": "Gaussian", "rician": "Rician", "correlated": "correlated"}[n.Kind]
	text := fmt.Sprintf("%s noise of sigma %.4g", name, n.Sigma)
	if n.Gain != nil {
		text = fmt.Sprintf("Poisson noise of gain %.4g and offset %.4g, so sigma %.4g at the mean level", *n.Gain, *n.Offset, n.Sigma)
	}
	if n.Range != nil {
		text += fmt.Sprintf(", which varies from %.3g to %.3g", n.Range[0], n.Range[1])
	}
	return text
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
	result.Hot, result.Removed, result.Structure = &found.Hot, new(found.Removed.Share()), new(found.Removed.Structure())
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
		s.Files[len(s.Files)-1].Widened = last.Widened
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
	if s.Hot != nil && *s.Hot > 0 {
		r.Infof("filled %s; if they belong to the picture, give <hot> keep", words.Counted(*s.Hot, "hot or dead pixel"))
	}
	if widened := slices.DeleteFunc(slices.Clone(s.Files), func(f Result) bool { return !f.Widened }); len(widened) > 0 {
		others := ""
		if len(widened) > 1 {
			others = ", like " + words.Counted(len(widened)-1, "other file")
		}
		r.Infof("%s is float32%s, since rounding would spoil so faint a picture; <type> same rounds it", widened[0].Out, others)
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
