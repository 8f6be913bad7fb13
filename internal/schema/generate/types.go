package main

// These types describe a study as it is written. Package study reads it by hand, for the sake of its
// messages, and a test holds the two to the same keys and choices.

type file struct {
	Schema      string              `json:"$schema,omitempty" jsonschema:"Where an editor finds this schema. bip ignores it."`
	Name        text                `json:"name,omitempty" jsonschema:"The study's name. Default: the file's name without its extension."`
	Unknowns    map[string]*unknown `json:"unknowns" jsonschema:"What is to be learned, by name."`
	Data        data                `json:"data,omitempty" jsonschema:"Numbers by name, or a table whose columns become names."`
	Define      map[string]text     `json:"define,omitempty" jsonschema:"Formulas by name, for use in any other formula."`
	Models      map[string]model    `json:"models,omitempty" jsonschema:"Forward models that formulas can call, by name."`
	Likelihood  likelihood          `json:"likelihood,omitempty" jsonschema:"data ~ distribution, {log: formula}, or a list of these."`
	Prior       map[string]text     `json:"prior,omitempty" jsonschema:"A distribution for each unknown, such as normal(0, 1). An unknown without one is flat on its range."`
	Constraints map[string]text     `json:"constraints,omitempty" jsonschema:"Pieces of information about the prior, by name, such as E[x] = 0 or unimodal(x, 0)."`
	Quantities  map[string]text     `json:"quantities,omitempty" jsonschema:"Properties of the posterior, by name: E[f], P[event], Var[f], SD[f], quantile(f, 0.95) or evidence."`
	Analyses    analysisList        `json:"analyses,omitempty" jsonschema:"A list of analyses, or a map of them to their options."`
	Sweep       map[string]axis     `json:"sweep,omitempty" jsonschema:"Values for names of data. Every combination is solved."`
	Seed        whole               `json:"seed,omitempty" jsonschema:"The seed of all random numbers. Default: 1."`
	Requires    oneOrMore[text]     `json:"requires,omitempty" jsonschema:"Tags that a worker must offer."`
}

type unknown struct {
	Range   *[2]number       `json:"range,omitempty" jsonschema:"[low, high], ends included. They may be inf, -inf or arithmetic such as 2*pi. Default: the whole line."`
	Integer bool             `json:"integer,omitempty" jsonschema:"Whether it takes whole numbers only."`
	Start   numbers          `json:"start,omitempty" jsonschema:"Where fit and posterior begin: a number, a list or a file."`
	Size    oneOrMore[whole] `json:"size,omitempty" jsonschema:"The length of a vector, or [rows, columns] of an image."`
}

type dataFile struct {
	File   string `json:"file" jsonschema:"A text, .xlsx, .npy or .mtx file, relative to the study file."`
	Column text   `json:"column,omitempty" jsonschema:"The column's heading, or its number, counted from 1."`
	Sheet  text   `json:"sheet,omitempty" jsonschema:"The name or number of a workbook's sheet."`
	Header bool   `json:"header,omitempty" jsonschema:"Whether a first row of numbers, such as 0,1, is a header."`
}

type model struct {
	Matrix      numbers  `json:"matrix,omitempty" jsonschema:"A matrix: a list of rows, a file or the name of data."`
	Convolution numbers  `json:"convolution,omitempty" jsonschema:"A centred kernel of odd size: a list, a list of rows, a file or the name of data."`
	Boundary    boundary `json:"boundary,omitempty" jsonschema:"What a convolution sees past the edges. Default: zero."`
	Radon       radon    `json:"radon,omitzero" jsonschema:"A projector of images along parallel rays."`
	External    text     `json:"external,omitempty" jsonschema:"The name under which workers offer an external model."`
	Version     text     `json:"version,omitempty" jsonschema:"The external model's version, which promises that equal inputs give equal outputs."`
	Outputs     whole    `json:"outputs,omitempty" jsonschema:"The length of the external model's result."`
	Timeout     number   `json:"timeout,omitempty" jsonschema:"The most seconds for one call of the external model."`
}

type radon struct {
	Angles    numbers `json:"angles" jsonschema:"The number of angles, or a list of them in degrees."`
	Detectors whole   `json:"detectors,omitempty" jsonschema:"The number of rays at each angle."`
}

type logLine struct {
	Log text `json:"log" jsonschema:"The log-likelihood itself, summed over the formula's rows."`
}

type steps struct {
	From  number `json:"from" jsonschema:"The first value."`
	To    number `json:"to" jsonschema:"The last value."`
	Count whole  `json:"count" jsonschema:"The number of evenly spaced values."`
}

type analyses struct {
	Bounds         *bounds         `json:"bounds,omitempty" jsonschema:"The range of each quantity over all priors that meet the constraints."`
	Binding        *struct{}       `json:"binding,omitempty" jsonschema:"Which constraints decide those ranges."`
	NextExperiment *nextExperiment `json:"next_experiment,omitempty" jsonschema:"Which new information would narrow a range most."`
	Fit            *fit            `json:"fit,omitempty" jsonschema:"An estimate with its error: least squares, regularisation or MAP."`
	Posterior      *posterior      `json:"posterior,omitempty" jsonschema:"The posterior under the prior."`
	Stability      *stability      `json:"stability,omitempty" jsonschema:"How far the posterior moves when the study changes."`
	Risk           *risk           `json:"risk,omitempty" jsonschema:"The bias, error and coverage of estimators."`
}

type bounds struct {
	Tolerance number          `json:"tolerance,omitempty" jsonschema:"The relative gap at which a bound is certified, from 1e-12 to 0.5. Default: 1e-6."`
	Over      oneOrMore[text] `json:"over,omitempty" jsonschema:"The unknowns whose prior varies."`
	Budget    whole           `json:"budget,omitempty" jsonschema:"The most evaluations for each side of each bound."`
}

type nextExperiment struct {
	Quantity   text            `json:"quantity,omitempty" jsonschema:"The quantity to narrow. It may be left out if the study has only one."`
	Candidates map[string]text `json:"candidates" jsonschema:"By name: prior information to be learned, such as E[x^3], or a new observation, such as normal(x, 0.1)."`
}

type fit struct {
	Method     fitMethod `json:"method,omitempty" jsonschema:"How the estimate is found."`
	Alpha      amount    `json:"alpha,omitempty" jsonschema:"The strength of Tikhonov's penalty: a number, a name of data, or a rule. Default: gcv."`
	Rank       amount    `json:"rank,omitempty" jsonschema:"The singular values that tsvd keeps: a number, a name of data, or a rule. Default: gcv."`
	Iterations amount    `json:"iterations,omitempty" jsonschema:"When an iterative method stops: a number, a name of data, or a rule. Default: gcv."`
	Step       numbers   `json:"step,omitempty" jsonschema:"The step of landweber or kaczmarz."`
	Order      whole     `json:"order,omitempty" jsonschema:"The order of the differences in Tikhonov's penalty: 0, 1 or 2. Default: 0."`
	Matrix     numbers   `json:"matrix,omitempty" jsonschema:"The matrix of Tikhonov's penalty, in place of an order."`
	Toward     numbers   `json:"toward,omitempty" jsonschema:"What the penalty pulls toward. Default: 0."`
	Enforce    enforce   `json:"enforce,omitempty" jsonschema:"How ranges and constraints on the support are kept."`
	Level      number    `json:"level,omitempty" jsonschema:"The probability of the intervals. Default: 0.95."`
	Starts     whole     `json:"starts,omitempty" jsonschema:"The number of searches."`
	Budget     whole     `json:"budget,omitempty" jsonschema:"The most steps of one search."`
	Draws      whole     `json:"draws,omitempty" jsonschema:"How many simulated data sets are fitted for errors that nothing else gives."`
}

type posterior struct {
	Method posteriorMethod `json:"method,omitempty" jsonschema:"How the posterior is found. Default: auto."`
	Draws  whole           `json:"draws,omitempty" jsonschema:"The draws to keep, in all chains together. Default: until they converge."`
	Chains whole           `json:"chains,omitempty" jsonschema:"The number of chains."`
	Level  number          `json:"level,omitempty" jsonschema:"The probability of the intervals. Default: 0.95."`
	Budget whole           `json:"budget,omitempty" jsonschema:"The most evaluations of the model, where draws is left out."`
}

type stability struct {
	Against map[string]map[string]any `json:"against,omitempty" jsonschema:"Variants of the study, by name. Each maps paths such as prior.x to new values."`
	Draws   whole                     `json:"draws,omitempty" jsonschema:"The draws from each posterior, where there is no closed form."`
}

type risk struct {
	Replicates whole              `json:"replicates,omitempty" jsonschema:"The number of data sets to simulate. Default: 1000."`
	Truth      map[string]numbers `json:"truth,omitempty" jsonschema:"True values of unknowns. The others are drawn from their priors."`
	Sizes      oneOrMore[whole]   `json:"sizes,omitempty" jsonschema:"Numbers of times to repeat the whole experiment."`
	Level      number             `json:"level,omitempty" jsonschema:"The probability of the intervals. Default: 0.95."`
}

// Each of these stands for a value that has several forms, or for one of some words.
type (
	text             any
	number           any
	whole            any
	numbers          any
	amount           any
	data             any
	likelihood       any
	axis             any
	analysisList     any
	oneOrMore[T any] any

	boundary        string
	fitMethod       string
	enforce         string
	posteriorMethod string
)
