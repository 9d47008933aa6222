package drawn

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// A cause is a reason that the manual gives for refusing a job.
type cause struct {
	holds   bool
	certain bool   // or else it depends on what training draws
	named   string // a pattern for the message, in any front's spelling
}

func (t *trial) causes() []cause {
	c, s := t.Coding, t.Training
	usable := map[string]bool{} // copies and near copies tie, so a budget can take only all of them or none
	for _, y := range t.Y {
		if p := t.model.problem(y); norm(p.y) > p.coarse {
			usable[fmt.Sprintf("%.4g", p.y)] = true
		}
	}
	return []cause{
		{hasHoles(t.Y...) && c.Missing == "", true, `(?i)missing|NaN`},
		{c.Lambda2 > 0 && c.MaxError > 0, true, `lambda2.*max.error`},
		{s != nil && s.PositiveAtoms && c.Positive && c.Center, true, `positive.*center`},
		{s != nil && s.PositiveAtoms && c.Positive && s.CenterFeatures, false, `positive.*center.features`},
		{s != nil && len(usable) == 0, false, `zero|no samples|missing`},
		{s != nil && (c.Lambda > 0 || c.MaxError > 0 || c.Positive || c.MeanSparsity > 0 && len(usable) < 10), false, `empty`},
	}
}

// judgeRefusal says whether err, which may be nil, is what the job's causes call for.
func (t *trial) judgeRefusal(err error) error {
	causes := slices.DeleteFunc(t.causes(), func(c cause) bool { return !c.holds })
	var message refusal
	switch certain := slices.IndexFunc(causes, func(c cause) bool { return c.certain }); {
	case err == nil && certain >= 0:
		return fmt.Errorf("it was not refused for %q", causes[certain].named)
	case errors.As(err, &message) && slices.ContainsFunc(causes, func(c cause) bool { return regexp.MustCompile(c.named).MatchString(string(message)) }):
		return nil
	}
	return err
}
