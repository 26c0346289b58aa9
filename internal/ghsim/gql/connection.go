package gql

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
)

const maxPage = 100

// List is a Connection over items that no argument filters.
func List[T any](items []T, node func(T) Object) Resolver {
	return Connection(func(Args) []T { return items }, node)
}

// Connection pages through a list as GitHub does: anything but totalCount
// needs `first` or `last`, of at most 100.
func Connection[T any](list func(Args) []T, node func(T) Object) Resolver {
	return func(args Args) (any, error) {
		items := list(args)
		start, end, err := window(args, len(items))
		paged := func(value func() any) Resolver {
			return func(Args) (any, error) {
				if err != nil {
					return nil, err
				}
				return value(), nil
			}
		}
		each := func(object func(i int) Object) Resolver {
			return paged(func() any {
				objects := make([]Object, 0, end-start)
				for i := start; i < end; i++ {
					objects = append(objects, object(i))
				}
				return objects
			})
		}
		return New("Connection", Fields{
			"totalCount": len(items),
			"pageInfo":   paged(func() any { return pageInfo(start, end, len(items)) }),
			"nodes":      each(func(i int) Object { return node(items[i]) }),
			"edges": each(func(i int) Object {
				return New("Edge", Fields{"cursor": cursor(i), "node": node(items[i])})
			}),
		}), nil
	}
}

func window(args Args, total int) (start, end int, err error) {
	first, last := args.Int("first"), args.Int("last")
	switch {
	case (args["first"] == nil) == (args["last"] == nil):
		return 0, 0, &Error{Type: "MISSING_PAGINATION_BOUNDARIES", Message: "You must provide a `first` or `last` value to properly paginate the connection."}
	case first+last < 1 || first+last > maxPage:
		return 0, 0, &Error{Type: "EXCESSIVE_PAGINATION", Message: fmt.Sprintf("Requesting %d records on the connection exceeds the limit of 1 to %d records.", first+last, maxPage)}
	}
	after, err := position(args.String("after"), -1)
	if err != nil {
		return 0, 0, err
	}
	before, err := position(args.String("before"), total)
	if err != nil {
		return 0, 0, err
	}
	end = min(before, total)
	start = min(after+1, end)
	if first > 0 {
		return start, min(end, start+first), nil
	}
	return max(start, end-last), end, nil
}

func pageInfo(start, end, total int) Object {
	fields := Fields{"hasPreviousPage": start > 0, "hasNextPage": end < total, "startCursor": nil, "endCursor": nil}
	if start < end {
		fields["startCursor"], fields["endCursor"] = cursor(start), cursor(end-1)
	}
	return New("PageInfo", fields)
}

func cursor(i int) string { return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "cursor:%d", i)) }

func position(cursor string, absent int) (int, error) {
	if cursor == "" {
		return absent, nil
	}
	text, _ := base64.StdEncoding.DecodeString(cursor)
	i, err := strconv.ParseUint(strings.TrimPrefix(string(text), "cursor:"), 10, 30)
	if err != nil {
		return 0, &Error{Type: "INVALID_CURSOR_ARGUMENTS", Message: fmt.Sprintf("`%s` does not appear to be a valid cursor.", cursor)}
	}
	return int(i), nil
}
