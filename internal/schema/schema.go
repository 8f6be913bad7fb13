// Package schema holds the JSON Schema of study files, for editors.
package schema

import _ "embed"

//go:generate go run ./generate study.schema.json

// Study is the schema. It is made from the types in ./generate, which no program links.
//
//go:embed study.schema.json
var Study string
