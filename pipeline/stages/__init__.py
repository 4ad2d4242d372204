"""The work of each verb. A stage returns a typed result, prints nothing, and imports no other stage."""
