package gh

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/google/go-github/v66/github"
)

// User is a person or a bot. It is zero for an account that was deleted.
type User struct {
	ID int64
	// Login ends in "[bot]" for a bot, whichever API it came from.
	Login string
	Bot   bool
}

const botSuffix = "[bot]"

func newUser(id int64, login, kind string) User {
	u := User{ID: id, Login: login, Bot: kind == "Bot"}
	if u.Bot && !strings.HasSuffix(login, botSuffix) {
		u.Login += botSuffix
	}
	return u
}

func restUser(u *github.User) User { return newUser(u.GetID(), u.GetLogin(), u.GetType()) }

type actorNode struct {
	Typename string `graphql:"__typename"`
	Login    string
	User     struct{ DatabaseID int64 } `graphql:"... on User"`
	Bot      struct{ DatabaseID int64 } `graphql:"... on Bot"`
}

func (a actorNode) user() User {
	return newUser(max(a.User.DatabaseID, a.Bot.DatabaseID), a.Login, a.Typename)
}

// IsWriter reports whether the account has write permission or more.
func (r *Repo) IsWriter(ctx context.Context, login string) (bool, error) {
	if login == "" {
		return false, nil
	}
	var level *github.RepositoryPermissionLevel
	err := r.do(ctx, "asking what "+login+" may do", func(n fullName) (err error) {
		level, _, err = r.rest.Repositories.GetPermissionLevel(ctx, n.owner, n.repo, url.PathEscape(login))
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	// Maintain shows as write, triage as read, and a custom role as its base.
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

// Identity is who the App is on GitHub.
type Identity struct {
	// Slug is the App's name in URLs and mentions.
	Slug string
	// User is the author of all that the App writes. Its login is also the name
	// to put on commits.
	User User
	// Email is the address that makes GitHub credit a commit to the App.
	Email string
}

// Identity asks GitHub once, and then answers from memory.
func (a *App) Identity(ctx context.Context) (Identity, error) {
	if known := a.identity.Load(); known != nil {
		return *known, nil
	}
	app, err := a.Registration(ctx)
	if err != nil {
		return Identity{}, err
	}
	installations, err := a.Installations(ctx)
	if err != nil {
		return Identity{}, err
	}
	// The App's key cannot read users, and a private host tells a stranger nothing.
	client := a.host.restClient(a.wire)
	for _, in := range installations {
		if !in.Suspended {
			client = a.installation(in.ID).rest
			break
		}
	}
	bot, _, err := client.Users.Get(ctx, url.PathEscape(app.Slug+botSuffix))
	if err != nil {
		return Identity{}, explain("looking up the App's bot user", err)
	}
	domain := strings.TrimPrefix(a.host.rest.Hostname(), "api.")
	id := Identity{
		Slug:  app.Slug,
		User:  restUser(bot),
		Email: fmt.Sprintf("%d+%s@users.noreply.%s", bot.GetID(), bot.GetLogin(), domain),
	}
	a.identity.Store(&id)
	return id, nil
}
