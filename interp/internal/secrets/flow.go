package secrets

import (
	"go/token"
	"maps"
	"slices"
)

// A flow says which names and strings lead to which names. A function's name stands for its result.
type flow struct {
	from word
	to   string
}

// flows lists the assignments, the arguments of the code's own functions, and what those return.
func (all words) flows(parameters map[string][]string) (found []flow) {
	for i := range all {
		for name, value := range all.assignedAt(i) {
			found = append(found, flow{value, name})
		}
		if name, open := all.functionAt(i); name != "" {
			for _, result := range all.resultsAfter(open) {
				found = append(found, flow{result, name})
			}
		}
	}
	for i, w := range all {
		names := parameters[w.text]
		if names == nil || all.at(i+1).kind != token.LPAREN {
			continue
		}
		for k, argument := range all.listAt(i + 2) {
			found = append(found, flow{argument, names[min(k, len(names)-1)]})
		}
	}
	return found
}

// qualifyLocals puts the name of its function before that of each parameter and local variable, to tell it from its namesakes.
func (all words) qualifyLocals() {
	for i := range all {
		function, open := all.functionAt(i)
		if function == "" {
			continue
		}
		start, end := all.bodyAfter(open)
		locals := all.parametersAt(open)
		for k := start; k < end; k++ {
			switch all[k].kind {
			case token.DEFINE:
				locals = slices.AppendSeq(locals, maps.Keys(all.assignedAt(k)))
			case token.VAR:
				locals = append(locals, all.at(k+1).text)
			}
		}
		for k := open; k < end; k++ {
			if all[k].kind == token.IDENT && all[k-1].kind != token.PERIOD && slices.Contains(locals, all[k].text) {
				all[k].text = function + "." + all[k].text
			}
		}
	}
}

// parameters returns those of each function that the code declares.
func (all words) parameters() map[string][]string {
	found := map[string][]string{}
	for i := range all {
		if name, open := all.functionAt(i); name != "" {
			found[name] = all.parametersAt(open)
		}
	}
	return found
}

// functionAt returns the name of the function whose keyword is word i, and the place of its parameters' bracket.
func (all words) functionAt(i int) (name string, open int) {
	if all[i].kind != token.FUNC {
		return "", 0
	}
	if sign := all.at(i - 1).kind; sign == token.DEFINE || sign == token.ASSIGN {
		return all.at(i - 2).text, i + 1
	}
	i++
	if all.at(i).kind == token.LPAREN { // a receiver
		i = all.closing(i) + 1
	}
	if all.at(i).kind != token.IDENT || all.at(i+1).kind != token.LPAREN {
		return "", 0
	}
	return all[i].text, i + 1
}

// parametersAt returns the names in the list that opens at i.
func (all words) parametersAt(i int) (names []string) {
	for end, first := all.closing(i), true; i+1 < end; {
		i++
		if first {
			names = append(names, all[i].text)
		}
		first = all[i].kind == token.COMMA
		if depthChange(all[i].kind) > 0 {
			i = all.closing(i)
		}
	}
	return names
}

// bodyAfter returns the places of the braces that follow the parameters at i.
func (all words) bodyAfter(i int) (start, end int) {
	for start = all.closing(i); start < len(all) && all[start].kind != token.LBRACE; {
		start++
	}
	return start, all.closing(start)
}

// resultsAfter returns the first operand of each return in the body that follows the parameters at i.
func (all words) resultsAfter(i int) (results []word) {
	for k, end := all.bodyAfter(i); k < end; k++ {
		if all[k].kind == token.RETURN {
			results = append(results, all.listAt(k + 1)[0])
		}
	}
	return results
}
