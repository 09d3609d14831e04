"""The base class and the field types of what people send to the API or type into a form."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Text = Annotated[str, Field(max_length=2000)]
Name = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00-\x1f]+$")]
Revision = Annotated[str, Field(max_length=250, pattern=r"^[^\x00-\x20:+*-][^\x00-\x20:*]*$")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")
