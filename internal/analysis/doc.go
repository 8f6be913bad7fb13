// Package analysis joins the mathematics to package job: it turns a study into tasks, runs
// them as kernels, and reads their stored answers back as results. Nothing outside it
// knows one analysis from another.
//
// # The way of a study
//
// The client checks a study (check.go) and encodes it as a spec (spec.go), in [Prepare].
//
// The coordinator reads the spec into a plan (plan.go). The plan asks each analysis for the
// tasks of a point, which are made from templates (template.go). An analysis of one stage is a
// planner. One of several stages is a sequel (sequel.go), whose tasks are typed operations
// (operation.go).
//
// A worker opens a task (kernel.go) as a workspace (workspace.go): one point of the study,
// compiled (instance.go), with the task's large inputs. If the study is at fault, the task
// returns that as its result (fault.go).
//
// The plan merges the results into one finding for each analysis, and those make the point's
// answer (answer.go). A reader loads a [Revision], whose answers become [Point] values. Their
// findings describe themselves as JSON, text, [Field] values, figures and tables.
//
// # The analyses
//
// analysis.go lists them. Each has a file of its name, which declares it and plans its
// tasks, and files such as fit_json.go and fit_figures.go, which show its finding.
package analysis
