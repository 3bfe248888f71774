//go:build linux

package released

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// source is what the compiler knows of a checkout, for the promises that no command shows whole.
type source struct {
	// packages are by name, so that one may move.
	packages map[string]*types.Package
	public   []*types.Package
	server   []*ast.File
	info     *types.Info
}

func (s subject) load(t *testing.T) *source {
	src := &source{packages: map[string]*types.Package{}, info: &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}}
	fset, exports := token.NewFileSet(), map[string]string{}
	imports := importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	listed := s.goTool(t, "list", "-buildvcs=false", "-deps", "-export", "-json=ImportPath,Name,Dir,GoFiles,Export", "./cmd/...", "./pkg/...")
	for decoder := json.NewDecoder(bytes.NewReader(listed)); decoder.More(); {
		var p struct {
			ImportPath, Name, Dir, Export string
			GoFiles                       []string
		}
		check(t, decoder.Decode(&p))
		if exports[p.ImportPath] = p.Export; !strings.HasPrefix(p.ImportPath, "agentgen/") {
			continue
		}
		pkg, err := imports.Import(p.ImportPath)
		check(t, err)
		if src.packages[p.Name] = pkg; strings.HasPrefix(p.ImportPath, "agentgen/pkg/") {
			src.public = append(src.public, pkg)
		}
		if p.Name == "server" {
			for _, name := range p.GoFiles {
				file, err := parser.ParseFile(fset, filepath.Join(p.Dir, name), nil, 0)
				check(t, err)
				src.server = append(src.server, file)
			}
			_, err := (&types.Config{Importer: imports}).Check(p.ImportPath, fset, src.server, src.info)
			check(t, err)
		}
	}
	return src
}

// text returns the value of a constant of the type string in the server, or else "".
func (src *source) text(e ast.Expr) string {
	if known := src.info.Types[e]; known.Value != nil && types.Default(known.Type) == types.Typ[types.String] {
		return constant.StringVal(known.Value)
	}
	return ""
}

var wildcard = regexp.MustCompile(`\{\w+\}`)

// routes lists the patterns in the server's table of routes.
func (src *source) routes(*testing.T) (lines []string) {
	for e, known := range src.info.Types {
		if row, ok := e.(*ast.CompositeLit); ok && strings.HasSuffix(known.Type.String(), "/server.route") {
			lines = append(lines, wildcard.ReplaceAllString(src.text(row.Elts[0]), "{}"))
		}
	}
	return lines
}

// jsonTypes are what the API sends, what commands print and what is stored. Their optional keys show in no one output.
var jsonTypes = []string{
	"api.Report", "api.Orders", "api.Overview", "api.HostPatch", "diag.List", "follow.Status", "inspect.Report", "join.Change",
	"plan.Plan", "probe.Report", "redfish.Result", "secrets.Secrets", "serve.File", "siteplan.Plan",
}

func (src *source) jsonKeys(t *testing.T) (lines []string) {
	for _, name := range jsonTypes {
		pkg, typeName, _ := strings.Cut(name, ".")
		if src.packages[pkg] == nil || src.packages[pkg].Scope().Lookup(typeName) == nil {
			t.Fatalf("there is no %s: if it has another name, change it in jsonTypes and in json.txt", name)
		}
		lines = append(lines, keysOf(name, src.packages[pkg].Scope().Lookup(typeName).Type())...)
	}
	// The server builds the v2 API's objects as maps, and reads requests into types with no name.
	for _, file := range src.server {
		for _, decl := range file.Decls {
			owner := "server"
			if f, ok := decl.(*ast.FuncDecl); ok && strings.HasPrefix(f.Name.Name, "v2") {
				owner += "." + f.Name.Name
			}
			for node := range ast.Preorder(decl) {
				var key string
				switch n := node.(type) {
				case *ast.KeyValueExpr:
					key = src.text(n.Key)
				case *ast.IndexExpr:
					key = src.text(n.Index)
				case *ast.CallExpr:
					if types.ExprString(n.Fun) == "with" {
						key = src.text(n.Args[1])
					}
				case *ast.Field:
					if n.Tag != nil {
						key, _, _ = strings.Cut(reflect.StructTag(strings.Trim(n.Tag.Value, "`")).Get("json"), ",")
					}
				}
				if key != "" {
					lines = append(lines, owner+" "+key)
				}
			}
		}
	}
	return lines
}

// keysOf lists the paths in the JSON of a type, each with its kind.
func keysOf(path string, t types.Type) (lines []string) {
	if method, _, _ := types.LookupFieldOrMethod(t, true, nil, "MarshalText"); method != nil {
		return []string{path + " string"}
	}
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		return keysOf(path, t.Elem())
	case *types.Slice:
		return keysOf(path+"[]", t.Elem())
	case *types.Map:
		return keysOf(path+".*", t.Elem())
	case *types.Struct:
		for i := range t.NumFields() {
			field := t.Field(i)
			key, _, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get("json"), ",")
			if field.Embedded() && key == "" {
				lines = append(lines, keysOf(path, field.Type())...)
			} else if field.Exported() && key != "-" {
				lines = append(lines, keysOf(path+"."+cmp.Or(key, field.Name()), field.Type())...)
			}
		}
		return lines
	case *types.Basic:
		if t.Info()&types.IsNumeric != 0 {
			return []string{path + " number"}
		}
	}
	return []string{path + " " + t.Underlying().String()}
}

// publicAPI lists the exported names of pkg/. An interface is one line, since a new method would break its implementers.
func (src *source) publicAPI(*testing.T) (lines []string) {
	for _, pkg := range src.public {
		for _, name := range pkg.Scope().Names() {
			if !token.IsExported(name) {
				continue
			}
			object, full := pkg.Scope().Lookup(name), strings.TrimPrefix(pkg.Path(), "agentgen/")+"."+name
			switch object := object.(type) {
			case *types.Const:
				lines = append(lines, fmt.Sprintf("%s const %s = %s", full, spell(object.Type()), object.Val().ExactString()))
			case *types.TypeName:
				lines = append(lines, typeLines(full, object.Type())...)
			default:
				lines = append(lines, full+" "+spell(object.Type()))
			}
		}
	}
	return lines
}

func typeLines(name string, t types.Type) (lines []string) {
	if fields, ok := t.Underlying().(*types.Struct); ok {
		lines = append(lines, name+" type struct")
		for field := range fields.Fields() {
			if field.Exported() {
				lines = append(lines, name+"."+field.Name()+" field "+spell(field.Type()))
			}
		}
	} else if methods, ok := t.Underlying().(*types.Interface); ok && slices.ContainsFunc(slices.Collect(methods.Methods()), unexported) {
		lines = append(lines, name+" type interface that only its package implements")
	} else {
		lines = append(lines, name+" type "+spell(t.Underlying()))
	}
	for label, receiver := range map[string]types.Type{" method ": t, " pointer method ": types.NewPointer(t)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				lines = append(lines, name+"."+method.Obj().Name()+label+spell(method.Type()))
			}
		}
	}
	return lines
}

func unexported(method *types.Func) bool { return !method.Exported() }

var parameterName = regexp.MustCompile(`(\(|, )[a-z_]\w* `)

// spell writes a type without the names of parameters, which may change.
func spell(t types.Type) string {
	return parameterName.ReplaceAllString(types.TypeString(t, (*types.Package).Name), "$1")
}

var codeRow = regexp.MustCompile("(?m)^\\| `([a-z0-9-]+)` \\| (?:error|warning)")

// findingCodes lists the codes that the manual has a row for and the program holds.
func (s subject) findingCodes(t *testing.T) (lines []string) {
	program := read(t, s.program)
	check(t, filepath.WalkDir(filepath.Join(s.root, "docs"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			for _, row := range codeRow.FindAllSubmatch(read(t, path), -1) {
				if bytes.Contains(program, row[1]) {
					lines = append(lines, string(row[1]))
				}
			}
		}
		return err
	}))
	return lines
}
