//! Stand-ins for PostgreSQL, MySQL and Redis.
