package names

import "strconv"

// Unique names a blank column after its place, and numbers a repeated name.
func Unique(written []string) []string {
	names, taken := make([]string, len(written)), make(map[string]bool, len(written))
	for k, name := range written {
		if name != "" && !taken[name] {
			names[k], taken[name] = name, true
		}
	}
	repeats := map[string]int{}
	for k, base := range written {
		if base == "" {
			base = "Column" + strconv.Itoa(k+1)
		}
		for name := base; names[k] == ""; {
			if taken[name] {
				repeats[base]++
				name = base + "_" + strconv.Itoa(repeats[base]+1)
			} else {
				names[k], taken[name] = name, true
			}
		}
	}
	return names
}
