"""The work of each verb. A stage returns a typed result and prints nothing."""
