// Go leaves these orders open, and a session follows the compiler.
package main

import (
	"encoding/json"
	"fmt"
)

type point struct{ X, Y int }

func decode(text string) (point, error) {
	var p point
	return p, json.Unmarshal([]byte(text), &p)
}

type tree struct{ nodes []int }

func (t *tree) grow() int {
	t.nodes = append(t.nodes[:len(t.nodes):len(t.nodes)], 0)
	return len(t.nodes)
}

var global int

func bump() int { global++; return global }

func main() {
	fmt.Println(decode(`{"X": 1, "Y": 2}`))

	x, s, p, m, xs := 0, "", point{}, map[string]int{}, []int{0}
	next := func() int {
		x++
		s += "a"
		p.X++
		m["k"]++
		xs[0]++
		return x
	}
	pair := func(a, b int) int { return a*100 + b }
	fmt.Println(x, next(), x)
	fmt.Println(x+next(), x*2, next())
	fmt.Println(s, p.X, m["k"], xs[0], next())
	fmt.Println(s+"!", len(s), s[1:], float64(x), next())
	fmt.Println(pair(x, 0), x, pair(x, next()))
	a, b := x, next()
	fmt.Println(a, b)
	before := x
	next()
	fmt.Println(before)
	if old := x; next() > old {
		fmt.Println(old)
	}
	fmt.Println([]int{x, next(), x, next()}, point{x, next()}, [2]int{x, next()})
	x += next()
	fmt.Println(x, x < next())
	fmt.Println(global, bump(), global+bump())

	t := &tree{nodes: []int{0}}
	t.nodes[0] = t.grow()
	fmt.Println(t.nodes)

	var none *[3]int
	for i := range *none {
		fmt.Println(i)
	}
}
