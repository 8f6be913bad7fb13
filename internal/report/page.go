package report

import (
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"sync"

	"github.com/bip/bip/internal/render"
)

// CSS styles the body of a report. Every rule is under the class "report".
//
//go:embed report.css
var CSS string

//go:embed report.html
var layout string

// Signature is how every page begins.
const Signature = "<!DOCTYPE html>\n" + `<html lang="en"><head><meta charset="utf-8"><meta name="generator" content="bipctl report">`

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"css":       func() template.CSS { return template.CSS(CSS) },
		"signature": func() template.HTML { return Signature },
		"line":      render.Formula,
		// The whole attribute, since the template would spend six bytes on each plus sign of a value.
		"source": func(p *picture) template.HTMLAttr {
			return template.HTMLAttr(`src="data:image/svg+xml;base64,` + base64.StdEncoding.EncodeToString(p.svg) + `"`)
		},
	}).Parse(layout))
})

// WritePage writes a whole page, with [CSS] in it.
func (r *Report) WritePage(out io.Writer) error { return templates().ExecuteTemplate(out, "page", r) }

// WriteBody writes one article element, for a page that has [CSS] and whose policy allows img-src data:.
func (r *Report) WriteBody(out io.Writer) error { return templates().ExecuteTemplate(out, "body", r) }
