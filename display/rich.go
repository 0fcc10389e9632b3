package display

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif"  // Image reads GIF,
	_ "image/jpeg" // JPEG
	"image/png"    // and PNG.
	"os"

	"github.com/sluice/sluice/display/internal/pretty"
)

// HTML shows markup in a notebook, and its source elsewhere. The markup is not
// escaped: pass data through html.EscapeString.
func HTML(markup string) error {
	return screen().Show(Output{Text: pretty.Escape(markup), HTML: markup})
}

// Markdown shows formatted text in a notebook, and its source elsewhere.
func Markdown(text string) error {
	return screen().Show(Output{Text: pretty.Escape(text), Markdown: text})
}

// Image shows a picture in a notebook, and its kind and size elsewhere. The picture
// is an image.Image, or the path or the bytes of a PNG, JPEG, GIF or SVG file.
func Image(picture any) error {
	o, err := pictureOutput(picture)
	if err != nil {
		return fmt.Errorf("display.Image: %w", err)
	}
	return screen().Show(o)
}

func pictureOutput(picture any) (Output, error) {
	switch p := picture.(type) {
	case image.Image:
		var encoded bytes.Buffer
		err := png.Encode(&encoded, p)
		size := p.Bounds().Size()
		return Output{Text: fmt.Sprintf("[image, %d×%d]", size.X, size.Y), PNG: encoded.Bytes()}, err
	case []byte:
		decoded, _, err := image.Decode(bytes.NewReader(p))
		if err == nil {
			return pictureOutput(decoded)
		}
		if bytes.Contains(p, []byte("<svg")) {
			return Output{Text: "[image, SVG]", SVG: string(p)}, nil
		}
		return Output{}, fmt.Errorf("not a PNG, JPEG, GIF or SVG picture (%w)", err)
	case string:
		data, err := os.ReadFile(p)
		if err != nil {
			return Output{}, err
		}
		o, err := pictureOutput(data)
		if err != nil {
			return Output{}, fmt.Errorf("%s: %w", p, err)
		}
		return o, nil
	}
	return Output{}, fmt.Errorf("got %T, want an image.Image, a file's path or its bytes", picture)
}
