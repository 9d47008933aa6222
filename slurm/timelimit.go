package slurm

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/cksvd/engine/setting"
)

var slurmTime = regexp.MustCompile(`^(?:(\d{1,4})-)?(\d{1,6}(?::\d{1,2}){0,2})$`)

// parseTimeLimit returns a time limit, and how to spell it for sbatch. Slurm's
// formats are M, M:S, H:M:S, D-H, D-H:M and D-H:M:S.
func parseTimeLimit(text string) (time.Duration, string, error) {
	if strings.EqualFold(text, "unlimited") || strings.EqualFold(text, "infinite") {
		return math.MaxInt64, text, nil
	}
	match := slurmTime.FindStringSubmatch(text)
	if match == nil {
		limit, err := time.ParseDuration(text)
		if err != nil || limit < time.Second {
			return 0, "", setting.Errorf("<time> %q is not a time limit such as 30 (minutes), 4:00:00, 2-12 or 90m", text)
		}
		seconds := int(limit.Seconds())
		return limit, fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60), nil
	}
	fields, unit := strings.Split(match[2], ":"), time.Minute
	if match[1] != "" || len(fields) == 3 {
		unit = time.Hour
	}
	days, _ := strconv.Atoi(match[1]) // the pattern admits only digits, or none
	limit := time.Duration(days) * 24 * time.Hour
	for _, field := range fields {
		count, _ := strconv.Atoi(field)
		limit, unit = limit+time.Duration(count)*unit, unit/60
	}
	if limit == 0 { // Slurm's way to ask for no limit
		limit = math.MaxInt64
	}
	return limit, text, nil
}
