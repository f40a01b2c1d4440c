package strict

import (
	"bytes"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// jsonTree builds the tree that YAML would for valid JSON.
func jsonTree(data []byte) *yaml.Node {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	open := []*yaml.Node{{}}
	line, counted := 1, int64(0)
	for {
		token, err := decoder.Token()
		if err != nil { // the end, as the input is valid
			return open[0].Content[0]
		}
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		line += bytes.Count(data[counted:decoder.InputOffset()], []byte("\n"))
		counted = decoder.InputOffset()

		n, parent := jsonNode(token), open[len(open)-1]
		n.Line = line
		parent.Content = append(parent.Content, n)
		if n.Kind != yaml.ScalarNode {
			open = append(open, n)
		}
	}
}

func jsonNode(token json.Token) *yaml.Node {
	switch token := token.(type) {
	case json.Delim:
		if token == '{' {
			return &yaml.Node{Kind: yaml.MappingNode}
		}
		return &yaml.Node{Kind: yaml.SequenceNode}
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: token}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag, Value: "null"}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
	}
}

// YAML writes v as encoding/json would, but in YAML laid out as a person would.
func YAML(v any) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	tree := jsonTree(data)
	layOut(tree)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(tree); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return out.Bytes(), err
}

// layOut puts short lists of scalars on one line, and quotes text that plain YAML would change.
func layOut(n *yaml.Node) {
	const short = 4
	flat := n.Kind == yaml.SequenceNode && len(n.Content) <= short
	for _, child := range n.Content {
		layOut(child)
		flat = flat && child.Kind == yaml.ScalarNode
	}
	switch {
	case flat:
		n.Style = yaml.FlowStyle
	case n.Value == "<<" || lineEnds.Replace(n.Value) != n.Value || bytes.ContainsRune([]byte(n.Value), '\n'):
		n.Style = yaml.DoubleQuotedStyle
	}
}
