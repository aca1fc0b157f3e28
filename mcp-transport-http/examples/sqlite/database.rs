//! Runs SQL that nobody has vetted, on one file and within limits.

use std::{
    collections::BTreeMap,
    error::Error,
    path::PathBuf,
    time::{Duration, Instant},
};

use rusqlite::{
    Connection, ErrorCode, OpenFlags, ToSql,
    hooks::{AuthAction, AuthContext, Authorization},
    limits::Limit,
    params_from_iter,
    types::{Assign, Null, ValueRef},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MOST_VALUE_BYTES: i32 = 8 << 20;
const MOST_RESULT_BYTES: usize = 256 << 10;
const STEPS_BETWEEN_CHECKS: i32 = 100;

/// Pragmas that only describe. Full-text tables use `data_version` themselves.
const PRAGMAS: [&str; 6] =
    ["table_list", "table_info", "index_list", "index_info", "foreign_key_list", "data_version"];

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// A value in SQLite.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
}

impl ToSql for Cell {
    fn to_sql(&self, mark: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Null => Null.to_sql(mark),
            Self::Integer(number) => number.to_sql(mark),
            Self::Real(number) => number.to_sql(mark),
            Self::Text(text) => text.to_sql(mark),
        }
    }
}

impl From<ValueRef<'_>> for Cell {
    fn from(value: ValueRef<'_>) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(number) => Self::Integer(number),
            ValueRef::Real(number) if number.is_finite() => Self::Real(number),
            ValueRef::Real(infinity) => Self::Text(infinity.to_string()),
            ValueRef::Text(text) => Self::Text(String::from_utf8_lossy(text).into_owned()),
            ValueRef::Blob(data) => Self::Text(format!("<{} bytes; select hex(..)>", data.len())),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Table {
    columns: Vec<String>,
    /// Each row has one value for each column.
    rows: Vec<Vec<Cell>>,
    /// Whether rows were left out, for their number or their size.
    truncated: bool,
}

/// Each statement gets a connection of its own, so nothing carries over from one to the next.
#[derive(Clone)]
pub struct Database {
    file: PathBuf,
    time_limit: Duration,
}

impl Database {
    /// Checks that the file is a database. It is never created.
    pub fn open(file: PathBuf, time_limit: Duration) -> std::result::Result<Self, String> {
        let database = Self { file, time_limit };
        database.schema().map_err(|error| format!("{}: {error}", database.file.display()))?;
        Ok(database)
    }

    /// The statements that create each table or view, by its name.
    pub fn schema(&self) -> Result<BTreeMap<String, String>> {
        let sql = "SELECT tbl_name, group_concat(sql || ';' || char(10), '' ORDER BY rowid)
                   FROM sqlite_schema WHERE sql NOT NULL AND name NOT GLOB 'sqlite_*' GROUP BY 1";
        let connection = self.connect(OpenFlags::SQLITE_OPEN_READ_ONLY, || false)?;
        let mut statement = connection.prepare(sql)?;
        let rows = statement.query_map([], |row| row.try_into())?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    pub fn read(
        &self,
        sql: &str,
        parameters: &[Cell],
        limit: usize,
        is_cancelled: impl Fn() -> bool + Send + 'static,
    ) -> Result<Table> {
        let connection = self.connect(OpenFlags::SQLITE_OPEN_READ_ONLY, is_cancelled)?;
        let mut statement = connection.prepare(sql)?;
        // A read-only connection could still make temporary tables.
        if !statement.readonly() {
            return Err("This statement writes; use `execute` for it.".into());
        }
        let columns = statement.column_names().map(str::to_owned).collect();
        let (mut table, mut bytes) = (Table { columns, rows: Vec::new(), truncated: false }, 0);
        let mut rows = statement.query(params_from_iter(parameters))?;
        while let Some(row) = rows.next().map_err(|error| self.explain(error))? {
            let values = (0..table.columns.len()).map(|at| row.get_ref_unwrap(at));
            bytes += values.clone().map(size).sum::<usize>();
            table.truncated = table.rows.len() == limit || bytes > MOST_RESULT_BYTES;
            if table.truncated {
                break;
            }
            table.rows.push(values.map(Cell::from).collect());
        }
        Ok(table)
    }

    /// Runs a statement, and counts the rows that it changed.
    pub fn write(
        &self,
        sql: &str,
        parameters: &[Cell],
        is_cancelled: impl Fn() -> bool + Send + 'static,
    ) -> Result<u64> {
        let connection = self.connect(OpenFlags::SQLITE_OPEN_READ_WRITE, is_cancelled)?;
        let mut statement = connection.prepare(sql)?;
        let mut rows = statement.query(params_from_iter(parameters))?;
        while rows.next().map_err(|error| self.explain(error))?.is_some() {}
        Ok(connection.total_changes())
    }

    fn connect(
        &self,
        access: OpenFlags,
        is_cancelled: impl Fn() -> bool + Send + 'static,
    ) -> rusqlite::Result<Connection> {
        let mut connection = Connection::open_with_flags(&self.file, access)?;
        connection.pragma_update(None, "foreign_keys", true)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MOST_VALUE_BYTES)?;
        connection.authorizer(Some(authorize))?;
        let deadline = Instant::now() + self.time_limit;
        let must_stop = move || Instant::now() >= deadline || is_cancelled();
        connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(must_stop))?;
        Ok(connection)
    }

    fn explain(&self, error: rusqlite::Error) -> String {
        match error.sqlite_error_code() {
            Some(ErrorCode::OperationInterrupted) => {
                format!("The statement was stopped at the time limit of {:?}.", self.time_limit)
            }
            _ => error.to_string(),
        }
    }
}

/// About how much of a result a value takes up.
fn size(value: ValueRef<'_>) -> usize {
    if let ValueRef::Text(text) = value { text.len() + 3 } else { 16 }
}

/// Refuses what would reach another file, or change a setting of SQLite's.
fn authorize(request: AuthContext<'_>) -> Authorization {
    match request.action {
        AuthAction::Pragma { pragma_name, .. }
            if PRAGMAS.contains(&&*pragma_name.to_lowercase()) =>
        {
            Authorization::Allow
        }
        // An `ATTACH` whose file name is computed arrives as `Unknown`.
        AuthAction::Pragma { .. } | AuthAction::Attach { .. } | AuthAction::Unknown { .. } => {
            Authorization::Deny
        }
        _ => Authorization::Allow,
    }
}
