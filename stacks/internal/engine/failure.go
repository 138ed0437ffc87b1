package engine

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"stackyard/stacks/internal/model"
)

// rule maps the text of an error to a reason. Neither Pulumi's exit codes nor its error types tell these apart.
type rule struct {
	reason  model.Reason
	pattern *regexp.Regexp
	advice  string
}

func when(reason model.Reason, pattern, advice string) rule {
	return rule{reason, regexp.MustCompile("(?is)" + pattern), advice}
}

const providerGone = `error reading from server|code = Unavailable|connection is closing|transport is closing|dial tcp 127\.0\.0\.1:\d+: connect: connection refused|exited prematurely`

var (
	// outcomeUnknown matches a failure after which the cloud may still have done the work.
	outcomeUnknown = regexp.MustCompile(`(?i)` + providerGone + `|timeout while waiting|context (canceled|deadline exceeded)`)
	unseenSteps    = regexp.MustCompile(`expected resource operations for`)
	summaryLine    = regexp.MustCompile(`^(update|preview|refresh|destroy) (failed|canceled)$`)
	apiName        = regexp.MustCompile(`(?:apis/api/|service(?:=|": ?"| ))([a-z][a-z0-9]*\.googleapis\.com)|\b([a-z][a-z0-9]*\.googleapis\.com)`)

	// engineRules apply to any error. The first rule that matches wins.
	engineRules = []rule{
		when(model.ReasonLocked, `stack is currently locked`,
			"Wait for that process to end. If it is gone, an admin can remove its lock with `stackyard unlock`."),
		when(model.ReasonPlanViolation, `violates plan|is not allowed by the plan|expected resource operations for`,
			"Something changed while the plan was being applied. Start a new run to see a fresh plan."),
		when(model.ReasonPlugin, `could not (automatically )?(download|install)|error downloading|failed to download|no resource plugin|could not find plugin|load(ing)? plugin`,
			"Pulumi fetches the gcp plugin once, from github.com or get.pulumi.com. Let the service reach them (HTTPS_PROXY is honoured), "+
				"or unpack the plugin into the plugin directory, as docs/configuration.md shows."),
		when(model.ReasonCredentials, `failed to load application credentials|could not find default credentials|invalid_grant|invalid_rapt|oauth2: cannot fetch token|Error 401|unauthenticated`,
			"Give the service Google credentials: run `gcloud auth application-default login` as its user, set GOOGLE_APPLICATION_CREDENTIALS, or attach a service account to its machine."),
		when(model.ReasonBackend, `no space left on device|disk quota exceeded|read-only file system|failed to save snapshot|saving snapshot|unable to open (bucket|state)|\.pulumi/|no stack named|incorrect passphrase|\bpq: `,
			"Check that the state backend is reachable and writable, has space, and still holds this stack's state."),
	}
	// cloudRules apply to what a provider says.
	cloudRules = []rule{
		when(model.ReasonProviderCrashed, providerGone,
			"The provider's process ended. Look at the stack's resources in doubt, then run it again."),
		when(model.ReasonAPIDisabled, `SERVICE_DISABLED|accessNotConfigured|has not been used in project|API[^.]{0,40}(not enabled|is disabled)`,
			"Enable the API in the project, wait a few minutes and run it again."),
		when(model.ReasonQuota, `quota|RESOURCE_EXHAUSTED|rateLimitExceeded|Error 429|no more capacity`,
			"Ask Google for more quota, choose a smaller size or another region, or try again later."),
		when(model.ReasonAlreadyExists, `already ?exists|ALREADY_EXISTS|you already own it`,
			"If the resource is yours, adopt it. Otherwise give this one another name."),
		when(model.ReasonProtected, `deletion_?protection|deletion_?policy|is protected|marked for protection`,
			"Turn deletion protection off with an up, then try again."),
		when(model.ReasonPermissionDenied, `\b403\b|permission.{0,200}denied|forbidden|does not have [^ ]+ (access|permission)`,
			"Grant the deploying account the roles that `stackyard programs NAME` lists."),
		when(model.ReasonNotFound, `\b404\b|not ?found|does not exist`,
			"Check the names in the inputs, and that what they name exists in this project."),
		when(model.ReasonTimeout, `timeout while waiting|context deadline exceeded`,
			"Google took too long, and may still finish. Look at the stack's resources in doubt, then run it again."),
	}
)

const programAdvice = "This is a fault in the program, not in your request. Tell whoever maintains it."

func match(rules []rule, message string) *model.Failure {
	i := slices.IndexFunc(rules, func(r rule) bool { return r.pattern.MatchString(message) })
	if i < 0 {
		return nil
	}
	failure := &model.Failure{Reason: rules[i].reason, Message: message, Advice: rules[i].advice}
	if name := apiName.FindStringSubmatch(message); name != nil && failure.Reason == model.ReasonAPIDisabled {
		failure.Advice = "Enable the API with `gcloud services enable " + name[1] + name[2] + "`, wait a few minutes and run it again."
	}
	return failure
}

// classify explains an error of a resource, or of the operation as a whole if urn is empty.
func classify(urn, message string) *model.Failure {
	failure := match(engineRules, message)
	if failure == nil && (urn != "" || strings.Contains(message, "googleapi:")) {
		if failure = match(cloudRules, message); failure == nil {
			failure = &model.Failure{Reason: model.ReasonProviderError, Message: message, Advice: "Correct what Google's message names, then run it again."}
		}
	}
	if failure != nil {
		failure.Resource = urn
	}
	return failure
}

// explain finds the cause of a failed operation. One cause sets off several errors, so the order matters.
func (s *session) explain(outcome exit) Result {
	reported := slices.DeleteFunc(slices.Clone(s.translator.errors), func(e model.Event) bool { return summaryLine.MatchString(e.Message) })
	if s.cli.stopping() || errors.Is(outcome.err, errStopped) {
		return Result{Failure: &model.Failure{Reason: model.ReasonCancelled, Message: "the operation was stopped"}}
	}
	if outcome.signalled() {
		return Result{Failure: Interruption("the Pulumi CLI ended early (" + outcome.err.Error() + ")")}
	}
	result := Result{
		StepsUnseen: len(reported) > 0 && !slices.ContainsFunc(reported, func(e model.Event) bool { return !unseenSteps.MatchString(e.Message) }),
	}
	if result.StepsUnseen {
		result.Outputs = s.host.results()
	}
	clean := s.translator.scrubber.clean
	own := s.host.ownFailure()
	if own != nil && own.Reason == model.ReasonInvalidInputs {
		return Result{Failure: &model.Failure{Reason: own.Reason, Message: clean(own.Message)}}
	}
	if i := slices.IndexFunc(reported, func(e model.Event) bool { return e.URN != "" }); i >= 0 {
		result.Failure = classify(reported[i].URN, reported[i].Message)
		s.advise(result.Failure)
		return result
	}
	var message string
	switch {
	case own != nil:
		message = clean(own.Message)
	case len(reported) > 0:
		message = reported[0].Message
	default:
		// It failed before the engine started, so there were no events.
		_, afterBanner, found := strings.Cut(outcome.output, "error: ")
		if message = clean(afterBanner); !found {
			message = clean(outcome.output + "\n" + outcome.err.Error())
		}
	}
	switch result.Failure = classify("", message); {
	case result.Failure != nil:
	case own != nil || strings.Contains(message, "an unhandled error occurred"):
		result.Failure = &model.Failure{Reason: model.ReasonProgramError, Message: message, Advice: programAdvice}
	default:
		result.Failure = internalFailure(errors.New(message))
	}
	return result
}

func (s *session) advise(failure *model.Failure) {
	if id := s.translator.adoptIDs[failure.Resource]; id != "" && failure.Reason == model.ReasonAlreadyExists {
		failure.Adopt = map[string]string{model.NameOf(failure.Resource): id}
	}
	if s.host.program == nil {
		return
	}
	if advice := s.host.program.Advise(failure.Message); advice != "" {
		failure.Advice = advice
	} else if apis := s.host.program.Info().APIs; failure.Reason == model.ReasonAPIDisabled && !apiName.MatchString(failure.Message) && len(apis) > 0 {
		failure.Advice += " This program needs " + strings.Join(apis, ", ") + "."
	}
}

// Interruption is the failure of a run whose processes ended without a verdict.
func Interruption(message string) *model.Failure {
	return &model.Failure{Reason: model.ReasonInterrupted, Message: message, Advice: "Look at the stack's resources in doubt, then run it again."}
}

// crashFailure explains a runner that ended without a result. Unless it was killed, the program took it down.
func crashFailure(message string) *model.Failure {
	if strings.HasPrefix(message, "the runner ended early (signal:") {
		return Interruption(message)
	}
	return &model.Failure{Reason: model.ReasonProgramError, Message: message, Advice: programAdvice}
}

func internalFailure(err error) *model.Failure {
	if failure := match(engineRules, err.Error()); failure != nil {
		return failure
	}
	return &model.Failure{Reason: model.ReasonInternal, Message: err.Error(), Advice: "Run it again. If it fails the same way, show this to the service's admin."}
}
