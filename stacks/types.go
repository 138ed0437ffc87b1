package stacks

import (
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
	return paginate(paging, all, cursor, func(item T) T { return item })
}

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
