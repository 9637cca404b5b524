"""The download rules: `python -m asymlasso.study.download ENTRY`, with the entry as JSON."""

import sys

from asymlasso.data.download import download
from asymlasso.data.spec import Dataset
from asymlasso.errors import InputError

if __name__ == "__main__":
    try:
        download(Dataset.model_validate_json(sys.argv[1]))
    except InputError as error:
        sys.exit(f"asymlasso: error: {error}")
