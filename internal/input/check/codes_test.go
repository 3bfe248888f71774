package check

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"agentgen/test/testenv"
)

var (
	codeShape = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
	// codeName matches the names of the constants, tables, fields and parameters that hold codes.
	codeName = regexp.MustCompile(`^[cC]ode([A-Z]|$)|Codes?$`)
	codeRow  = regexp.MustCompile("(?m)^\\| `([a-z0-9-]+)` \\| (error|warning)")
)

// TestEveryCodeIsDocumented compares the codes in the whole repository's source with the tables in docs/.
func TestEveryCodeIsDocumented(t *testing.T) {
	documented := map[string]bool{}
	for _, page := range []string{"findings.md", "windows.md"} {
		text, err := os.ReadFile(testenv.Root(t, "docs", page))
		must(t, err)
		for _, row := range codeRow.FindAllStringSubmatch(string(text), -1) {
			documented[row[1]] = true
		}
	}
	used := codesInSource(t)
	for code, at := range used {
		if !documented[code] {
			t.Errorf("%s: the code %q has no row in docs/findings.md", at, code)
		}
	}
	for code := range documented {
		if _, ok := used[code]; !ok {
			t.Errorf("docs/ lists the code %q, which the source does not use", code)
		}
	}
}

// codesInSource returns each code with a place where it is written.
func codesInSource(t *testing.T) map[string]token.Position {
	fset, files := token.NewFileSet(), []*ast.File{}
	for _, top := range []string{"cmd", "internal", "pkg"} {
		must(t, filepath.WalkDir(testenv.Root(t, top), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(fset, path, nil, parser.SkipObjectResolution)
			files = append(files, file)
			return err
		}))
	}
	parameters, used := codeParameters(files), map[string]token.Position{}
	for _, file := range files {
		ast.Inspect(file, func(n ast.Node) bool {
			for _, holder := range codeHolders(n, file.Name.Name, parameters) {
				ast.Inspect(holder, func(n ast.Node) bool {
					if lit, ok := n.(*ast.BasicLit); ok {
						if code, err := strconv.Unquote(lit.Value); err == nil && codeShape.MatchString(code) {
							used[code] = fset.Position(lit.Pos())
						}
					}
					return true
				})
			}
			return true
		})
	}
	return used
}

// codeParameters gives, for each function that takes a code, its place among the arguments. The key is package.function.
func codeParameters(files []*ast.File) map[string]int {
	places := map[string]int{}
	for _, file := range files {
		record := func(name string, signature *ast.FuncType) {
			var names []string
			for _, field := range signature.Params.List {
				for _, ident := range field.Names {
					names = append(names, ident.Name)
				}
			}
			if i := slices.Index(names, "code"); i >= 0 {
				places[file.Name.Name+"."+name] = i
			}
		}
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.FuncDecl:
				record(n.Name.Name, n.Type)
			case *ast.AssignStmt:
				if literal, ok := n.Rhs[0].(*ast.FuncLit); ok {
					record(nameOf(n.Lhs[0]), literal.Type)
				} else if name := nameOf(n.Rhs[0]); name == "Errorf" || name == "Warnf" {
					places[file.Name.Name+"."+nameOf(n.Lhs[0])] = 1
				}
			}
			return true
		})
	}
	return places
}

// codeHolders returns the expressions directly in n whose string literals are codes.
func codeHolders(n ast.Node, pkg string, parameters map[string]int) []ast.Expr {
	switch n := n.(type) {
	case *ast.ValueSpec:
		if codeName.MatchString(n.Names[0].Name) {
			return n.Values
		}
	case *ast.AssignStmt:
		if i := slices.IndexFunc(n.Lhs, func(e ast.Expr) bool { return codeName.MatchString(nameOf(e)) }); i >= 0 && len(n.Lhs) == len(n.Rhs) {
			return onlyLiteral(n.Rhs[i])
		}
	case *ast.KeyValueExpr:
		if nameOf(n.Key) == "Code" {
			return onlyLiteral(n.Value)
		}
	case *ast.CallExpr:
		i, takesCode := parameters[pkg+"."+nameOf(n.Fun)]
		// fmt.Errorf and a logger's Warnf start with their format; those of diag.List start with a position.
		if j, ok := parameters["diag."+nameOf(n.Fun)]; ok && len(n.Args) > 2 && onlyLiteral(n.Args[0]) == nil && strings.HasSuffix(nameOf(n.Fun), "f") {
			i, takesCode = j, true
		}
		if takesCode && i < len(n.Args) {
			return onlyLiteral(n.Args[i])
		}
	}
	return nil
}

func onlyLiteral(e ast.Expr) []ast.Expr {
	if _, ok := e.(*ast.BasicLit); ok {
		return []ast.Expr{e}
	}
	return nil
}

func nameOf(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}
