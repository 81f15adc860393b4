//! Reads an audited package: its files, dependencies, advisories and provenance.
