package query

import (
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/pkg/job"
)

// filter is a compiled condition on fields.
type filter struct {
	// paths lists the fields that it reads.
	paths   []string
	program *vm.Program
	machine vm.VM
	values  map[string]any
}

var sampleOf = map[analysis.FieldType]any{analysis.Numeric: 0.0, analysis.Text: "", analysis.Logical: false}

func compileFilter(text string, known *catalogue) (*filter, error) {
	tree, err := parser.Parse(text)
	if err != nil {
		return nil, filterError(err)
	}
	ast.Walk(&tree.Node, joinPaths{})
	f := &filter{paths: pathsIn(tree.Node), values: map[string]any{}}
	for _, path := range f.paths {
		field, err := known.lookup(path)
		if err != nil {
			return nil, err
		}
		f.values[path] = sampleOf[field.Type]
	}
	f.program, err = expr.Compile(text, expr.Env(f.values), expr.AsBool(), expr.Patch(joinPaths{}), expr.Patch(requireValues{}))
	if err != nil {
		return nil, filterError(err)
	}
	return f, nil
}

// holds reports whether the condition is true of f.values.
func (f *filter) holds() (bool, error) {
	verdict, err := f.machine.Run(f.program, f.values)
	if err != nil {
		return false, filterError(err)
	}
	return verdict == true, nil
}

func filterError(err error) error {
	cause := err.Error()
	if located, ok := errors.AsType[*file.Error](err); ok {
		cause = fmt.Sprintf("column %d: %s", located.Column+1, located.Message)
	}
	return job.Invalidf(`filter: %s; write a condition such as 'bounds.tail.upper.value > 0.01 and state == "done"'`, cause)
}

// joinPaths turns a.b["c"] into the one name "a.b.c", so that no tree of maps
// has to be built for each point.
type joinPaths struct{}

func (joinPaths) Visit(node *ast.Node) {
	member, ok := (*node).(*ast.MemberNode)
	if !ok {
		return
	}
	parent, isName := member.Node.(*ast.IdentifierNode)
	key, isText := member.Property.(*ast.StringNode)
	if isName && isText {
		ast.Patch(node, &ast.IdentifierNode{Value: parent.Value + "." + key.Value})
	}
}

// requireValues makes a comparison false when a field in it has no value, since
// studies differ in their quantities. Comparisons with nil are left alone.
type requireValues struct{}

var comparisons = []string{"==", "!=", "<", "<=", ">", ">=", "in", "matches", "contains", "startsWith", "endsWith"}

func (requireValues) Visit(node *ast.Node) {
	comparison, ok := (*node).(*ast.BinaryNode)
	if !ok || !slices.Contains(comparisons, comparison.Operator) || isNil(comparison.Left) || isNil(comparison.Right) {
		return
	}
	for _, path := range pathsIn(comparison) {
		exists := &ast.BinaryNode{Operator: "!=", Left: &ast.IdentifierNode{Value: path}, Right: &ast.NilNode{}}
		ast.Patch(node, &ast.BinaryNode{Operator: "&&", Left: exists, Right: *node})
	}
}

func isNil(node ast.Node) bool {
	_, ok := node.(*ast.NilNode)
	return ok
}

// pathsIn returns the distinct names under node, in the order written.
func pathsIn(node ast.Node) []string {
	var paths pathList
	ast.Walk(&node, &paths)
	return paths
}

type pathList []string

func (l *pathList) Visit(node *ast.Node) {
	if name, ok := (*node).(*ast.IdentifierNode); ok && !slices.Contains(*l, name.Value) {
		*l = append(*l, name.Value)
	}
}
