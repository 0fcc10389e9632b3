package check

import (
	"slices"
	"strings"
)

// Suggest gives "; did you mean X?" for the candidate that name most likely misspells, or "".
func Suggest(name string, candidates []string) string {
	best, least := "", (len(name)+3)/4+1
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		if d := distance(strings.ToLower(name), strings.ToLower(candidate)); d < least && candidate != name && (d == 0 || len(name) > 2) {
			best, least = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}

// distance counts the bytes to insert, delete, change or swap to turn a into b.
func distance(a, b string) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				cost[i][j] = min(cost[i-2][j-2], cost[i-1][j], cost[i][j-1]) + 1
			default:
				cost[i][j] = min(cost[i-1][j-1], cost[i-1][j], cost[i][j-1]) + 1
			}
		}
	}
	return cost[len(a)][len(b)]
}
