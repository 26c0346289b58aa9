apiVersion: v2
name: ralph
description: A GitHub App that works through an issue's checklist with a coding agent
type: application
version: 0.1.0
# The workers' pods need user namespaces, which are on by default from here.
kubeVersion: ">=1.33.0-0"
