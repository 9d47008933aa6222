package slurm

import (
	"regexp"
	"strconv"
	"strings"

	"example.com/cksvd/engine/setting"
)

// array is the value of the last --array option, which is the one that counts.
func (b Batch) array() (ranges string) {
	for _, option := range b.Options {
		if value, found := strings.CutPrefix(option, "--array="); found {
			ranges = value
		}
	}
	return ranges
}

// Slurm's MaxArraySize allows seven digits at most.
var arrayRange = regexp.MustCompile(`^(\d{1,7})(?:-(\d{1,7})(?::([1-9]\d{0,6}))?)?$`)

// ArrayTasks returns the numbers of a job array's tasks, or nil for a single job.
func (b Batch) ArrayTasks() (tasks []int, err error) {
	if b.array() == "" {
		return nil, nil
	}
	ranges, _, _ := strings.Cut(b.array(), "%") // the rest is how many run at once
	for part := range strings.SplitSeq(strings.Trim(ranges, "[]"), ",") {
		before := len(tasks)
		if match := arrayRange.FindStringSubmatch(part); match != nil {
			first, _ := strconv.Atoi(match[1])
			last, err := strconv.Atoi(match[2])
			if err != nil {
				last = first
			}
			step, _ := strconv.Atoi(match[3])
			for task := first; task <= last; task += max(step, 1) {
				tasks = append(tasks, task)
			}
		}
		if len(tasks) == before {
			return nil, setting.Errorf("<array> %q is not a list of tasks such as 1-8, 4,8,16 or 0-30:5%%2", b.array())
		}
	}
	return tasks, nil
}

// quoteWithTask is ShellQuote, except that the shell fills in ArrayField.
func quoteWithTask(word string) string {
	parts := strings.Split(word, ArrayField)
	for i, part := range parts {
		if part != "" || len(parts) == 1 {
			parts[i] = ShellQuote(part)
		}
	}
	return strings.Join(parts, `"$SLURM_ARRAY_TASK_ID"`)
}
