apiVersion: v2
name: outrigger
description: Offers REST services to AI agents as MCP tools, through a sidecar
type: application
version: 0.1.0
appVersion: 0.1.0
# A Service finds a named port in a native sidecar from 1.33.
kubeVersion: ">=1.33.0-0"
keywords: [mcp, sidecar, operator]
