// Command notes serves the folder that its argument names, as a WASI preview 1 module.
// read_note has a path traversal, unless FIXED is set.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

type object = map[string]any

type request struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Name      string `json:"name"`
		Arguments object `json:"arguments"`
	} `json:"params"`
}

var readNoteTool = object{
	"name":        "read_note",
	"description": "Reads a note. Only files inside the notes folder can be read.",
	"inputSchema": object{
		"type":       "object",
		"properties": object{"path": object{"type": "string"}},
		"required":   []string{"path"},
	},
}

func readNote(folder string, argument any) (string, error) {
	name, isText := argument.(string)
	if !isText {
		return "", errors.New("path must be a string")
	}
	path := filepath.Join(folder, strings.TrimPrefix(name, folder+"/"))
	if os.Getenv("FIXED") != "" {
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil || !strings.HasPrefix(resolved, folder+"/") {
			return "", errors.New("no such note in the notes folder")
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", errors.New("no such note in the notes folder")
	}
	return string(text), nil
}

// answer gives a reply's "result" or "error".
func answer(folder string, call request) (string, object) {
	switch {
	case call.Method == "initialize":
		return "result", object{
			"protocolVersion": "2025-11-25",
			"capabilities":    object{"tools": object{}},
			"serverInfo":      object{"name": "go-notes", "version": "1.0.0"},
		}
	case call.Method == "ping":
		return "result", object{}
	case call.Method == "tools/list":
		return "result", object{"tools": []object{readNoteTool}}
	case call.Method != "tools/call":
		return "error", object{"code": -32601, "message": "Method not found"}
	case call.Params.Name != "read_note":
		return "error", object{"code": -32602, "message": "Unknown tool"}
	}
	text, err := readNote(folder, call.Params.Arguments["path"])
	if err != nil {
		text = err.Error()
	}
	return "result", object{"content": []object{{"type": "text", "text": text}}, "isError": err != nil}
}

func main() {
	input, output := bufio.NewReader(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		line, err := input.ReadBytes('\n')
		if err != nil {
			return
		}
		var call request
		kind, content := "error", object{"code": -32600, "message": "Invalid request"}
		if json.Unmarshal(line, &call) == nil {
			kind, content = answer(os.Args[1], call)
		}
		if call.ID != nil && output.Encode(object{"jsonrpc": "2.0", "id": call.ID, kind: content}) != nil {
			return
		}
	}
}
