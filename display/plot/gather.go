package plot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/display/plot/internal/figure"
	"github.com/sluice/sluice/engine"
)

const (
	maxCategories = 1000
	maxSeries     = 200
	// maxPoints is how many rows a line or scatter draws one by one.
	maxPoints = 5000
)

// A gathering collects the points of a figure from the results of the chart's jobs.
type gathering struct {
	*Chart
	figure     figure.Figure
	categories categories // along x
	byValues   categories
	series     map[seriesKey][]figure.Point
	zoned      bool // the time axes have taken their zones from the data
}

// A seriesKey names a series by the numbers of its y column and of its By value.
type seriesKey struct{ y, by int }

// figure runs the chart's jobs.
func (c *Chart) figure() (*figure.Figure, error) {
	if err := c.Err(); err != nil {
		return nil, err
	}
	g := &gathering{Chart: c, series: map[seriesKey][]figure.Point{}, figure: figure.Figure{
		Kind: c.kind, Title: figure.Printable(c.title), X: c.x.axis(), Y: c.yAxis(), By: figure.Printable(c.by.name),
		Legend: c.by.set || len(c.ys) > 1, SideBySide: c.kind == figure.Bar && len(c.ys) > 1,
	}}
	if err := g.gather(); err != nil {
		return nil, c.fault(err)
	}
	f := &g.figure
	if f.X.Unit == figure.Category {
		f.X.Categories = g.categories.labels()
	}
	f.Series = g.listSeries()
	f.Arrange()
	return f, c.fault(errors.Join(checkSpan(f.X), checkSpan(f.Y)))
}

// yAxis is the axis that the y columns share.
func (c *Chart) yAxis() figure.Axis {
	if len(c.ys) == 0 {
		return figure.Axis{Label: "rows", Unit: figure.Integer}
	}
	axis := c.ys[0].axis()
	axis.Label = figure.Printable(strings.Join(names(c.ys...), ", "))
	if slices.ContainsFunc(c.ys, func(y field) bool { return y.unit == figure.Number }) {
		axis.Unit = figure.Number
	}
	return axis
}

// listSeries goes by the y columns, and then in order of value, so that a value keeps its colour from chart to chart.
func (g *gathering) listSeries() (list []figure.Series) {
	labels := g.byValues.labels()
	for y := range max(len(g.ys), 1) {
		for _, by := range g.byValues.ascending() {
			series := figure.Series{Name: labels[by], Points: g.series[seriesKey{y, by}]}
			if len(g.ys) > 1 && g.by.set {
				series.Name += ": " + figure.Printable(g.ys[y].name)
			} else if len(g.ys) > 1 {
				series.Name = figure.Printable(g.ys[y].name)
			}
			if g.kind == figure.Line {
				slices.SortStableFunc(series.Points, func(a, b figure.Point) int { return cmp.Compare(a.X, b.X) })
			}
			list = append(list, series)
		}
	}
	return list
}

// checkSpan refuses an axis at the very ends of float64, where its arithmetic would overflow.
func checkSpan(a figure.Axis) error {
	if span := a.Max - a.Min; !(span < 1e300 && span > 1e-300 && math.Abs(a.Min) < 1e300) {
		return fmt.Errorf("column %q runs from %g to %g, which no axis can show; filter or scale it", a.Label, a.Min, a.Max)
	}
	return nil
}

func (g *gathering) gather() error {
	var columns, seen []string
	for _, f := range g.fields() {
		if f.set && !slices.Contains(seen, f.name) {
			columns, seen = append(columns, f.text), append(seen, f.name)
		}
	}
	rows := g.rows.Select(columns...)
	if g.kind == figure.Bar {
		g.figure.X.Unit = figure.Category
		if err := g.eachRow(rows); err != nil {
			return err
		}
		g.orderBars()
		return nil
	}
	// Several jobs follow. The input is read once, and they all see the same rows.
	rows = rows.Cache()
	defer func() { _ = rows.Uncache() }() // fails only if the plan has, which a job reports
	if g.kind == figure.Histogram {
		return g.histogram(rows)
	}
	if g.x.unit == figure.Category {
		if err := g.orderCategories(rows); err != nil {
			return err
		}
	}
	drawn := rows
	if len(g.ys) == 1 {
		drawn = rows.DropNull(g.ys[0].name)
	}
	count, err := drawn.Count()
	switch {
	case err != nil:
		return err
	case count <= maxPoints:
		return g.eachRow(drawn)
	case g.kind == figure.Line:
		return g.envelope(rows)
	}
	return g.density(rows)
}

// names lists the distinct columns among fields.
func names(fields ...field) []string {
	var list []string
	for _, f := range fields {
		if f.set && !slices.Contains(list, f.name) {
			list = append(list, f.name)
		}
	}
	return list
}

// scan gives visit the named columns of each row, and nil for a field that is not set.
func scan(rows *engine.DataSet, fields []field, visit func(values []any) error) error {
	schema := rows.Schema()
	at := make([]int, len(fields))
	for i, f := range fields {
		at[i] = slices.IndexFunc(schema, func(c engine.Column) bool { return f.set && c.Name == f.name })
	}
	values := make([]any, len(fields))
	return rows.Scan(func(row []any) error {
		for i, column := range at {
			if column >= 0 {
				values[i] = row[column]
			}
		}
		return visit(values)
	})
}

// eachRow makes a point of each row.
func (g *gathering) eachRow(rows *engine.DataSet) error {
	const maxPieces = 20 * maxCategories
	pieces := 0
	return scan(rows, append([]field{g.x, g.by}, g.ys...), func(v []any) error {
		pieces++
		if pieces > maxPieces {
			return fmt.Errorf("there are more than %d rows to stack; sum them first, with GroupBy(%q, %q).Sum(%q)", maxPieces, g.x.name, g.by.name, g.ys[0].name)
		}
		x, ok, err := g.placeX(v[0])
		if !ok {
			return err
		}
		for i, value := range v[2:] {
			if y, ok := coordinate(value); ok && err == nil {
				g.takeZones(v[0], value)
				err = g.add(i, v[1], figure.Point{X: x, Y: y})
			}
		}
		return err
	})
}

// placeX is coordinate for the x axis, which may hold categories.
func (g *gathering) placeX(value any) (x float64, ok bool, err error) {
	if g.figure.X.Unit != figure.Category {
		x, ok = coordinate(value)
		return x, ok, nil
	}
	number := g.categories.find
	if g.kind == figure.Bar && !g.by.set {
		number = g.categories.add // rows with the same label keep their own bars
	}
	i := number(value)
	if i >= maxCategories {
		return 0, false, fmt.Errorf("column %q would need more than %d labels; reduce the rows first, with GroupBy or with OrderBy and First", g.x.name, maxCategories)
	}
	return float64(i), true, nil
}

// takeZones makes time axes tell the time as the first row does.
func (g *gathering) takeZones(x, y any) {
	if g.zoned {
		return
	}
	g.zoned = true
	if t, ok := x.(time.Time); ok {
		g.figure.X.Zone = t.Location()
	}
	if t, ok := y.(time.Time); ok {
		g.figure.Y.Zone = t.Location()
	}
}

// add puts a point in the series of the y column with a number, and of a value of the By column.
func (g *gathering) add(y int, by any, p figure.Point) error {
	key := seriesKey{y, g.byValues.find(by)}
	if key.by >= maxSeries {
		return g.tooManySeries()
	}
	g.series[key] = append(g.series[key], p)
	return nil
}

func (g *gathering) tooManySeries() error {
	return fmt.Errorf("By: column %q has more than %d values, too many to tell apart; choose a column with fewer", g.by.name, maxSeries)
}
