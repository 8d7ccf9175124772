"""FORWARD."""

from mlrun.data.dataset import DIGEST_LENGTH, digest, matrices_digest  # noqa: F401
