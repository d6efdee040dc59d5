"""Records are commands that run nothing. Their stdin keeps a fact in the state, under a name that never changes."""

from pydantic import Field

from .report import Report

#: The id of the state itself. Every teardown is deleted before this record, and every object is deleted with it.
IDENTITY = "identity"
#: The record that Pulumi protects.
PROTECTION = "protection"

#: A library program's arguments, for the `slipway` command. It is a secret.
ARGUMENTS = "arguments"

# Each of these holds an Operation.
ROLLING_UPDATE = "roll-attempt"
KEY_ROTATION = "encryption-attempt"
RETRIES = "attempts"

# Each of these holds a number, and is saved before the first host changes: the new authority, and the new `trustFrom`.
SIGNING = "authority-attempt"
DROPPING = "authority-drop-attempt"


class ProtectionRecord(Report):
    step = "protection-id"
    is_on: bool = Field(False, alias="protect")
    #: The id of the run that last switched `protect` on.
    id: str = ""


class EncryptionRecord(Report):
    """Saved when a key rotation has ended."""

    step = "encrypted"
    #: The value of `security.encryptionKey`, or empty if Slipway does not encrypt.
    encryption_key: str = Field(alias="encryptionKey")
    run_id: str = Field(alias="nonce")
