// Package display shows values as tables, text and pictures.
package display

import "fmt"

func useForEngine() {}

// Show shows a value in the middle of a cell, as if it were the final expression.
func Show(v any) error { return show(v, false) }

// Echo shows the values of a cell's final expression, a DataSet as a preview.
func Echo(values ...any) error {
	for _, v := range values {
		if err := show(v, true); err != nil {
			return err
		}
	}
	return nil
}

// EchoPrint is [Echo] for a one-line command: a DataSet is printed in full, and a string bare.
func EchoPrint(values ...any) error { return Echo(values...) }

// Notice shows a remark that is not a result, such as a warning.
func Notice(text string) { _ = screen().Show(Output{Text: text, Aside: true}) }

// HTML shows markup in a notebook, and its source elsewhere.
func HTML(markup string) error { return screen().Show(Output{Text: markup, HTML: markup}) }

// Markdown shows formatted text in a notebook, and its source elsewhere.
func Markdown(text string) error { return screen().Show(Output{Text: text, Markdown: text}) }

func show(v any, result bool) error {
	o := Output{Text: fmt.Sprint(v)}
	if d, ok := v.(Drawer); ok {
		var err error
		if o, err = d.Draw(screen().Layout()); err != nil {
			return err
		}
	}
	o.Result = result
	return screen().Show(o)
}
