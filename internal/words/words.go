// Package words spells counts and sizes for messages.
package words

import "fmt"

// Counted gives "1 rank" or "4 ranks".
func Counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Bytes gives a size such as "1.5 GiB".
func Bytes(n int64) string {
	value, unit := float64(n), ""
	for _, letter := range "KMGT" {
		if value >= 1024 {
			value, unit = value/1024, string(letter)+"i"
		}
	}
	return fmt.Sprintf("%.4g %sB", value, unit)
}
