package stacks

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"stackyard/config/typed"
	"stackyard/stacks/internal/backend"
	"stackyard/stacks/internal/model"
)

// The parts of answers that are shown as they are stored.
type (
	// Error is a refusal whose text is meant for the caller.
	Error = model.Error
	// Code is the kind of a refusal.
	Code = model.Code
	// Problem is something wrong with one field.
	Problem = model.Problem
	// Status is where a run is in its life.
	Status = model.Status
	// Event is one entry in a run's record.
	Event = model.Event
	// Step is what a run does to one cloud resource.
	Step = model.Step
	// Fault makes the sandbox slow or fail.
	Fault = model.Fault
	// Grant is a role on some stacks.
	Grant = model.Grant
	// AuditEntry records one change, decision, reveal or refusal.
	AuditEntry = model.AuditEntry
	// Mute keeps a path out of a stack's drift.
	Mute = model.Mute
	// DriftChange is one entry of a stack's drift history.
	DriftChange = model.DriftChange
	// Audience selects the notices that a destination gets.
	Audience = model.Audience
	// Topic is what a notice is about.
	Topic = model.Topic
	// Notification is one notice on its way to one destination.
	Notification = model.Notification
	// HookRule says whose events a hook takes, which of them start a run, and with what inputs.
	HookRule = model.Rule
	// Delivery is one entry in a hook's log.
	Delivery = model.Delivery
	// Lock is a Pulumi lock on a stack.
	Lock = backend.Lock
)

// The kinds of refusal.
const (
	CodeInvalid      = model.CodeInvalid
	CodeUnauthorized = model.CodeUnauthorized
	CodeForbidden    = model.CodeForbidden
	CodeNotFound     = model.CodeNotFound
	CodeConflict     = model.CodeConflict
	CodeTooMany      = model.CodeTooMany
)

// Values are a program's inputs, or a merge patch on them.
type Values map[string]any

// UnmarshalJSON keeps numbers as they were typed, so that 1.10 in an environment variable stays 1.10.
func (v *Values) UnmarshalJSON(text []byte) (err error) {
	*v, err = typed.ReadDocument(strings.NewReader(string(text)))
	return err
}

// Paging selects one page of a list.
type Paging struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"500" doc:"Items on the page; 100 unless set."`
	Cursor string `query:"cursor" maxLength:"200" doc:"The next_cursor of the page before."`
}

// Page is part of a list.
type Page[T any] struct {
	Items      []T     `json:"items" nullable:"false"`
	NextCursor *string `json:"next_cursor" doc:"Null on the last page."`
}

func (p Paging) size() int {
	if p.Limit < 1 {
		return 100
	}
	return min(p.Limit, 500)
}

// paginate makes a page from rows that were read with a limit of size()+1.
func paginate[Row, T any](paging Paging, rows []Row, cursor func(Row) string, show func(Row) T) Page[T] {
	page := Page[T]{Items: []T{}}
	if size := paging.size(); len(rows) > size {
		rows = rows[:size]
		page.NextCursor = new(cursor(rows[size-1]))
	}
	for _, row := range rows {
		page.Items = append(page.Items, show(row))
	}
	return page
}

// paginateSorted makes a page from a whole list that is sorted by its cursor.
func paginateSorted[T any](paging Paging, all []T, cursor func(T) string) Page[T] {
	for len(all) > 0 && paging.Cursor != "" && cursor(all[0]) <= paging.Cursor {
		all = all[1:]
	}
	return paginate(paging, all, cursor, asIs)
}

func asIs[T any](item T) T { return item }

// checkText trims a person's free text, and refuses what is too long or holds control characters other than line breaks.
func checkText(problems *model.Problems, location, text string, limit int) string {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	if length := utf8.RuneCountInString(text); length > limit {
		problems.Addf(location, "has %d characters; the limit is %d", length, limit)
	} else if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		problems.Addf(location, "holds a control character; remove it")
	}
	return text
}

// checkChoice reads one of a few words, in any case and with a hyphen for an underscore or the other way round.
func checkChoice[Word ~string](problems *model.Problems, location, text string, choices []Word) Word {
	plain := strings.NewReplacer("-", "_", " ", "_").Replace
	if i := slices.IndexFunc(choices, func(choice Word) bool {
		return strings.EqualFold(plain(string(choice)), plain(strings.TrimSpace(text)))
	}); i >= 0 {
		return choices[i]
	}
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	problems.Addf(location, "%s is not a choice; use one of: %s", typed.Quote(text), strings.Join(words, ", "))
	return ""
}

// assign sets a field if the request has a value for it.
func assign[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

// shorten cuts text to at most limit characters.
func shorten(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}
