// Generate writes the JSON Schema of study files to the file that it is given.
package main

import (
	"encoding/json"
	"log"
	"os"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

type schema = jsonschema.Schema

// A generator knows the schemas of the types that reflection cannot describe.
type generator struct {
	jsonschema.ForOptions
	shared map[string]*schema
}

func of[T any](g *generator) *schema {
	s, err := jsonschema.For[T](&g.ForOptions)
	if err != nil {
		log.Fatal(err)
	}
	return s
}

func define[T any](g *generator, s *schema) { g.TypeSchemas[reflect.TypeFor[T]()] = s }

// share defines a type whose schema is long, and is written once.
func share[T any](g *generator, s *schema) {
	name := reflect.TypeFor[T]().Name()
	g.shared[name] = s
	define[T](g, anyOf(&schema{Ref: "#/definitions/" + name})) // Draft 7 ignores a description beside $ref.
}

func types(names ...string) *schema  { return &schema{Types: names} }
func anyOf(forms ...*schema) *schema { return &schema{AnyOf: forms} }
func listOf(item *schema) *schema    { return &schema{Type: "array", Items: item} }
func words(choices ...any) *schema   { return &schema{Enum: choices} }

// orList allows one item, a list of them, or nothing.
func orList(item *schema) *schema { return anyOf(item, listOf(item.CloneSchemas()), types("null")) }

func generate() []byte {
	g := &generator{jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*schema{}}, map[string]*schema{}}
	// A number may be written as arithmetic, and a formula may be just a number.
	define[text](g, types("string", "number", "boolean", "null"))
	define[number](g, types("number", "string", "null"))
	define[whole](g, types("integer", "string", "null"))
	define[oneOrMore[text]](g, orList(of[text](g)))
	define[oneOrMore[whole]](g, orList(of[whole](g)))
	define[boundary](g, words("zero", "periodic", nil))
	define[enforce](g, words("transform", "project", "reject", nil))
	define[fitMethod](g, words("least_squares", "map", "tikhonov", "tsvd", "landweber", "kaczmarz", "cgls", nil))
	define[posteriorMethod](g, words("auto", "exact", "quadrature", "cholesky", "rto", "gibbs", "pcn", "metropolis", "nuts", "smc", nil))
	share[numbers](g, anyOf(of[number](g), listOf(of[text](g)), listOf(listOf(of[text](g))), of[dataFile](g)))
	define[amount](g, anyOf(words("gcv", "lcurve", "discrepancy"), of[numbers](g)))
	define[data](g, anyOf(types("string", "null"), of[map[string]numbers](g)))
	define[likelihood](g, orList(anyOf(types("string"), of[logLine](g))))
	define[axis](g, anyOf(orList(of[text](g)), of[steps](g)))
	options := of[analyses](g)
	name := words()
	for _, key := range options.PropertyOrder {
		name.Enum = append(name.Enum, key)
	}
	share[analyses](g, options)
	define[analysisList](g, orList(anyOf(name, of[analyses](g))))

	root := of[file](g)
	for key, section := range root.Properties {
		if section.Type == "object" && key != "unknowns" { // A key may be left blank.
			section.Type, section.Types = "", []string{"object", "null"}
		}
	}
	root.Schema, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "A bip study", g.shared
	text, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		log.Fatal(err)
	}
	return append(text, '\n')
}

func main() {
	if err := os.WriteFile(os.Args[1], generate(), 0o600); err != nil {
		log.Fatal(err)
	}
}
