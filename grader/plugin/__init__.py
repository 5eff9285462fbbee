"""A student's answer as a plugin: their code runs in a process of its own, and only plain numbers come back.

In the grader's process: `answer` (the functions, as arrays in and arrays out), `session` (one submission's worker,
restarted when it dies), `watchdog` (its limits) and `launch` (how it starts).
In the worker: `worker` (the loop), `loader` (runs the files), `host` and `callables` (find the functions), `batch`
(calls them), `zygote` and `sandbox`.
Between them: `wire`.
"""
