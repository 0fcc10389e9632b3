package check

import (
	"go/ast"
	"slices"
)

func isVar(stmt ast.Stmt) bool {
	_, ok := stmt.(*ast.DeclStmt)
	return ok
}

// statementsBeforeInit counts the statements up to the last var declaration. As in a Go file, init comes after those.
func (c *cell) statementsBeforeInit() int {
	for i, stmt := range slices.Backward(c.code.Stmts) {
		if isVar(stmt) {
			return i + 1
		}
	}
	return 0
}

// rewriteOrder has var declarations in a row run in Go's order: each after those that it uses, also through functions.
func (u *Unit) rewriteOrder() (changed bool) {
	c := u.cell
	if c.order != nil {
		return false
	}
	c.order = map[ast.Stmt][]*definition{}
	for rest := c.code.Stmts; len(rest) > 0; {
		length := 1
		for isVar(rest[0]) && length < len(rest) && isVar(rest[length]) {
			length++
		}
		changed = u.reorder(rest[:length]) || changed
		rest = rest[length:]
	}
	return changed
}

// reorder sorts the definitions of some statements by their variables' turns, and reports whether any has moved.
func (u *Unit) reorder(row []ast.Stmt) bool {
	var written []*definition
	for _, stmt := range row {
		written = append(written, u.cell.definitions[stmt]...)
	}
	if len(written) < 2 {
		return false
	}
	turns := map[*definition]int{}
	for turn, initializer := range u.Info.InitOrder {
		offset := u.stretchAt(initializer.Rhs.Pos()).offset
		if i := slices.IndexFunc(written, func(d *definition) bool { return d.holds(offset) }); i >= 0 {
			turns[written[i]] = turn + 1
		}
	}
	for i, d := range written[1:] {
		if turns[d] == 0 { // It has no value, and stays after the one before it.
			turns[d] = turns[written[i]]
		}
	}
	sorted := slices.SortedStableFunc(slices.Values(written), func(a, b *definition) int { return turns[a] - turns[b] })
	if slices.Equal(sorted, written) {
		return false
	}
	for _, stmt := range row {
		u.cell.order[stmt] = nil
	}
	u.cell.order[row[0]] = sorted
	return true
}
