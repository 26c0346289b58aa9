package gh

import (
	"bytes"
	"io"
	"net/http"
)

// replyKey names the installation, since two may see one URL differently.
type replyKey struct {
	installation int64
	url          string
}

type reply struct {
	etag, link string
	body       []byte
}

// conditional asks GitHub every time, so nothing it returns is stale, but an
// unchanged answer costs no quota.
type conditional struct {
	next         http.RoundTripper
	installation int64
	replies      *lru[replyKey, reply]
}

func (c *conditional) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet {
		return c.next.RoundTrip(req)
	}
	key := replyKey{c.installation, req.URL.String()}
	known, ok := c.replies.get(key)
	if ok {
		req = req.Clone(req.Context())
		req.Header.Set("If-None-Match", known.etag)
	}
	resp, err := c.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	switch etag := resp.Header.Get("ETag"); {
	case ok && resp.StatusCode == http.StatusNotModified:
		resp.StatusCode = http.StatusOK
		resp.Header.Set("Link", known.link)
	case etag != "" && resp.StatusCode == http.StatusOK:
		known = reply{etag: etag, link: resp.Header.Get("Link")}
		if known.body, err = io.ReadAll(resp.Body); err != nil {
			return nil, err
		}
		c.replies.put(key, known, len(key.url)+len(known.link)+len(known.body))
	default:
		return resp, nil
	}
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(known.body)), int64(len(known.body))
	return resp, nil
}
