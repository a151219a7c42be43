"""Enqueue jobcell jobs from an application. A handler imports `jobcell` instead."""

from ._clients import AsyncClient, Client
from ._errors import (
    ApiError,
    AuthError,
    Conflict,
    ConnectionFailed,
    InvalidRequest,
    InvalidSignature,
    JobcellError,
    JobFailed,
    NotFound,
    QuotaExceeded,
    TooLarge,
    Unavailable,
    WaitTimeout,
)
from ._models import Batch, BatchFailure, BatchResult, Deployed, Enqueued, Failure, File, Job, Progress, Schedule, Step
from ._options import BatchOptions, DeployOptions, JobOptions, NewJob, ScheduleOptions
from ._webhooks import WebhookJob, verify_webhook

__all__ = [
    "ApiError",
    "AsyncClient",
    "AuthError",
    "Batch",
    "BatchFailure",
    "BatchOptions",
    "BatchResult",
    "Client",
    "Conflict",
    "ConnectionFailed",
    "DeployOptions",
    "Deployed",
    "Enqueued",
    "Failure",
    "File",
    "InvalidRequest",
    "InvalidSignature",
    "Job",
    "JobFailed",
    "JobOptions",
    "JobcellError",
    "NewJob",
    "NotFound",
    "Progress",
    "QuotaExceeded",
    "Schedule",
    "ScheduleOptions",
    "Step",
    "TooLarge",
    "Unavailable",
    "WaitTimeout",
    "WebhookJob",
    "verify_webhook",
]
