package aggregate

import (
	"math"
	"slices"
)

// locate says between which of n sorted values quantile q lies.
func locate(n int64, q float64) (below int64, fraction float64) {
	whole, fraction := math.Modf(q * float64(n-1))
	return int64(whole), fraction
}

func interpolate(low, high, fraction float64) float64 {
	switch {
	case fraction == 0 || low == high:
		return low
	case math.IsInf(high-low, 0):
		return low*(1-fraction) + high*fraction
	}
	return low + (high-low)*fraction
}

// quantile reorders values, of which there is at least one.
func quantile(values []float64, q float64) float64 {
	below, fraction := locate(int64(len(values)), q)
	numbers := 0 // NaN is greatest, so it goes to the end
	for i, x := range values {
		if x == x {
			values[i], values[numbers] = values[numbers], x
			numbers++
		}
	}
	k := int(below)
	if k >= numbers {
		return math.NaN()
	}
	selectNth(values[:numbers], k)
	next := math.NaN()
	if k+1 < numbers {
		next = slices.Min(values[k+1 : numbers])
	}
	return interpolate(values[k], next, fraction)
}

// selectNth moves the value of rank k to index k, with none greater before it and none less after.
func selectNth(values []float64, k int) {
	// Past so many rounds the pivots are poor, and a sort bounds the time.
	for rounds := 0; len(values) > 16 && rounds < 64; rounds++ {
		a, b, c := values[0], values[len(values)/2], values[len(values)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		i, j := 0, len(values)-1
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case k <= j:
			values = values[:j+1]
		case k >= i:
			values, k = values[i:], k-i
		default:
			return
		}
	}
	slices.Sort(values)
}
