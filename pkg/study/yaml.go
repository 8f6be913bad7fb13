package study

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The library reads YAML 1.2 but refuses the directive that says so.
var versionDirective = pattern(`(?m)^%YAML 1\.2\b`)

// parseYAML returns the one document in text, or nil if it is empty.
func parseYAML(text, file string) (*yaml.Node, *Error) {
	line := 1
	for entry := range strings.SplitSeq(text, ":") { // Parsing so long a list would take seconds and gigabytes.
		if strings.Count(entry, ",") > MaxRows {
			return nil, Place{file, line}.Errorf("this list has more than %d values", MaxRows).Fix("put a matrix in a file, or summarise the data, for example as counts")
		}
		line += strings.Count(entry, "\n")
	}
	decoder := yaml.NewDecoder(strings.NewReader(versionDirective().ReplaceAllString(text, "%YAML 1.1")))
	var root *yaml.Node
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, resolveAliases(root, file)
		case err != nil:
			return nil, explainYAML(err, text, file)
		case len(document.Content) == 0 || (value{node: document.Content[0]}).isNull():
		case root != nil:
			return nil, Place{file, document.Line}.Errorf("a second document starts here").Fix("remove the --- line, or keep each study in its own file")
		default:
			root = document.Content[0]
		}
	}
}

// resolveAliases puts in place of each alias what it stands for. It refuses a document that
// would pass the limits if it were written out, as a few aliases of aliases can.
func resolveAliases(root *yaml.Node, file string) *Error {
	left := MaxStudyBytes
	var walk func(node *yaml.Node, line, depth int) *Error
	walk = func(node *yaml.Node, line, depth int) *Error {
		if depth > MaxNesting {
			return tooDeep(Place{file, line})
		}
		if left -= 1 + len(node.Value); left < 0 {
			return Place{file, line}.Errorf("with its aliases written out, the study is larger than %d MB", MaxStudyBytes>>20).Fix("name shared numbers under data, and shared formulas under define")
		}
		for i, child := range node.Content {
			if child.Kind == yaml.AliasNode {
				target := *child.Alias
				target.Anchor, target.Line, target.Column = "", child.Line, child.Column
				node.Content[i] = &target
			}
			if err := walk(node.Content[i], max(line, child.Line), depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	if root == nil {
		return nil
	}
	return walk(root, root.Line, 0)
}

func tooDeep(place Place) *Error {
	return place.Errorf("lists and maps are nested more than %d deep", MaxNesting).Fix("check the brackets and aliases")
}
