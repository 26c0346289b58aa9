package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"ralph/internal/config"
)

// endpoints are the only paths that get the key: a provider's others manage
// files, batches and accounts, whose cost does not show on the wire.
var endpoints = map[config.Protocol]*regexp.Regexp{
	config.AnthropicAPI: regexp.MustCompile(`^(/v1)(/messages(?:/count_tokens)?)$`),
	config.ResponsesAPI: regexp.MustCompile(`^(/v1)(/responses(?:/compact)?)$`),
	config.ChatAPI:      regexp.MustCompile(`^(/v1)(/chat/completions)$`),
	config.GeminiAPI:    regexp.MustCompile(`^(/v1|/v1beta)(/models/([\w.-]+):(?:streamGenerateContent|generateContent|countTokens))$`),
}

// call is a model request that has been read and found well formed.
type call struct {
	protocol      config.Protocol
	version, path string
	query         url.Values
	model         string
	body          []byte
	free          bool // it only counts tokens
}

func readCall(protocol config.Protocol, w http.ResponseWriter, req *http.Request) (call, error) {
	path := strings.TrimPrefix(req.URL.Path, modelPrefix)
	match := endpoints[protocol].FindStringSubmatch(path)
	if match == nil || req.Method != http.MethodPost {
		return call{}, fmt.Errorf("%.10s %.80q is not a call of the %s protocol", req.Method, path, protocol)
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxBody))
	if err != nil {
		return call{}, fmt.Errorf("reading its body, which may have %d MB: %w", maxBody>>20, err)
	}
	c := call{
		protocol: protocol, version: match[1], path: match[2], query: url.Values{}, body: body,
		free: strings.HasSuffix(path, "count_tokens") || strings.HasSuffix(path, "countTokens"),
	}
	// Other parameters could trim the usage from the reply, as Google's fields does.
	for _, name := range []string{"alt", "beta"} {
		if value := req.URL.Query().Get(name); value != "" {
			c.query.Set(name, value)
		}
	}
	if protocol == config.GeminiAPI {
		c.model = match[3]
		return c, nil
	}
	fields, err := topLevel(body)
	if err != nil {
		return call{}, fmt.Errorf("reading its body: %w", err)
	}
	if json.Unmarshal(fields["model"], &c.model) != nil {
		return call{}, errors.New("it names no model")
	}
	if protocol == config.ChatAPI && string(fields["stream"]) == "true" {
		// This protocol streams no usage unless asked.
		fields["stream_options"] = json.RawMessage(`{"include_usage":true}`)
		c.body, err = json.Marshal(fields)
	}
	return c, err
}

// topLevel splits a JSON object into its fields. It refuses a repeated name,
// since the provider might take the model that the proxy did not check.
func topLevel(body []byte) (map[string]json.RawMessage, error) {
	dec := json.NewDecoder(bytes.NewReader(body))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil, errors.New("it is not a JSON object")
	}
	fields, seen := map[string]json.RawMessage{}, map[string]bool{}
	for dec.More() {
		token, err := dec.Token()
		if err != nil {
			return nil, err
		}
		name, _ := token.(string)
		if seen[strings.ToLower(name)] {
			return nil, fmt.Errorf("the field %.40q is repeated", name)
		}
		var value json.RawMessage
		if err := dec.Decode(&value); err != nil {
			return nil, err
		}
		fields[name], seen[strings.ToLower(name)] = value, true
	}
	return fields, nil
}

// url joins the call to a provider's address as that provider's own clients
// would: OpenAI's take the version to be part of the address, and the others add it.
func (c call) url(base *url.URL) string {
	u := *base
	u.Path, u.RawPath = strings.TrimSuffix(u.Path, "/"), ""
	openAI := c.protocol == config.ResponsesAPI || c.protocol == config.ChatAPI
	if u.Path == "" || !openAI && !strings.HasSuffix(u.Path, c.version) {
		u.Path += c.version
	}
	u.Path += c.path
	query := base.Query()
	maps.Copy(query, c.query)
	u.RawQuery = query.Encode()
	return u.String()
}
