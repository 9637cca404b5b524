"""The pipeline: what to build (config, plan), a module for each rule, and the audit."""
