//! Typed columns, in Parquet and in memory.

use std::sync::Arc;

use cross_data::{
    Format, Import, RecordBatch,
    arrow_array::{ArrayRef, Float64Array, Int32Array},
    batch, count_array, flag_array, number_array, text_array,
};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::{Folder, assert_fails, brief, node_text, read_with};

/// Written by `files/make_typed.py`, with LZ4 and Spark's 96-bit timestamps.
const TYPED: &[u8] = include_bytes!("files/typed.parquet");

#[test]
fn a_typed_value_is_the_id_that_a_csv_file_would_have() {
    for (column, ids) in [
        ("uuid", "00112233-4455-6677-8899-aabbccddeeff"),
        ("decimal", "10"),
        ("long", "18446744073709551615"),
        ("float", "7"),
        ("category", "b"),
        ("person.id", "p"),
        ("people.id", "p q"),
    ] {
        let dataset =
            read_with(TYPED, |import| crate::by_position(import, &format!("from {column} timestamp"))).expect(column);
        let expected = ids.split(' ').map(|id| format!("a>{id}@2024-01-31T09:30:00.000000001Z"));
        assert_eq!(brief(&dataset), Vec::from_iter(expected));
    }
    let in_parts = read_with(TYPED, |import| crate::by_position(import, "from long day clock")).unwrap();
    assert!(brief(&in_parts)[0].ends_with("@2024-01-31T09:30:00.000000002Z"));
}

#[test]
fn batches_are_read_as_their_file_is() {
    let folder = Folder::new();
    let path = folder.write("mail.parquet", include_bytes!("files/mail.parquet"));
    let reader = ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open(&path).unwrap()).unwrap();
    let batches: Vec<RecordBatch> = reader.with_batch_size(1).build().unwrap().map(Result::unwrap).collect();
    let nodes = batch([("id", Arc::new(Int32Array::from(vec![7])) as ArrayRef), ("name", text_array(["Seven"]))]);
    let dataset = Import { batches, node_batches: vec![(vec![nodes], None)], ..Import::default() }.read().unwrap();
    assert_eq!(brief(&dataset), brief(&Import::file(path).read().unwrap()));
    assert_eq!(node_text(&dataset, "7"), "Seven");
}

#[test]
fn a_bad_row_of_a_batch_is_named() {
    for (last, reason) in [(f64::NAN, "the destination is empty"), (1e17, "was rounded")] {
        let destinations: ArrayRef = Arc::new(Float64Array::from_iter_values((0..3000).map(f64::from).chain([last])));
        let table = batch([("src", text_array(["a"; 3001])), ("dst", destinations)]);
        assert_fails(Import::batch(table).read(), &["the table, row 3001", reason]);
    }
}

#[test]
fn a_table_is_written_in_each_format() {
    let texts = ["=1+1", "-5", "Lamp;=1+1;\t\"@A1\"\n+x", "a-b; c"];
    let table = batch([
        ("text", text_array(texts)),
        ("score", number_array([0.1, -2.0, 3.5, 0.0])),
        ("rank", count_array(1..5)),
        ("new", flag_array([true, false, true, false])),
    ]);
    let written = |format: Format| {
        let mut bytes = Vec::new();
        format.write(&table, &mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    };
    let rows = "'=1+1,0.1,1,true\n-5,-2.0,2,false\n\"Lamp;'=1+1;\t'\"\"@A1\"\"\n'+x\",3.5,3,true\na-b; c,0.0,4,false\n";
    assert_eq!(written(Format::Csv), format!("text,score,rank,new\n{rows}"));
    let objects: serde_json::Value = serde_json::from_str(&written(Format::Json)).unwrap();
    assert_eq!(objects[0], serde_json::json!({"text": "=1+1", "score": 0.1, "rank": 1, "new": true}));

    let folder = Folder::new();
    Format::Parquet.save(&table, &folder.path("out.parquet")).unwrap();
    let file = std::fs::File::open(folder.path("out.parquet")).unwrap();
    assert_eq!(
        ParquetRecordBatchReaderBuilder::try_new(file).unwrap().build().unwrap().next().unwrap().unwrap(),
        table
    );
}

/// A Parquet file of one event, whose time is written in 96 bits as Spark does.
fn int96_file(julian_day: u32, nanoseconds: u32) -> Vec<u8> {
    use parquet::{
        data_type::{Int64Type, Int96, Int96Type},
        file::writer::SerializedFileWriter,
    };
    let schema = "message m { required int64 src; required int64 dst; required group at { required int96 time; } }";
    let schema = parquet::schema::parser::parse_message_type(schema).unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for id in 1..=3 {
        let mut column = group.next_column().unwrap().unwrap();
        let time = Int96::from(vec![nanoseconds, 0, julian_day]);
        match id {
            3 => column.typed::<Int96Type>().write_batch(&[time], None, None).unwrap(),
            _ => column.typed::<Int64Type>().write_batch(&[id], None, None).unwrap(),
        };
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn a_time_out_of_range_is_never_another_date() {
    let read = |day, nanoseconds| {
        read_with(int96_file(day, nanoseconds), |import| crate::by_position(import, "1 2 3")).map(|read| brief(&read))
    };
    assert_eq!(read(2_440_588, 5).unwrap(), ["1>2@1970-01-01T00:00:00.000000005Z"]);
    assert_eq!(read(2_634_167, 0).unwrap(), ["1>2@2500-01-01"]);
    assert_eq!(read(2_268_924, 0).unwrap(), ["1>2@1500-01-01"]);
    for day in [5_373_484, 0, i32::MAX as u32] {
        assert_fails(read(day, 0), &["row 1", "out of range"]);
    }
    use arrow_schema::{DataType, TimeUnit::*};
    let units = [Second, Millisecond, Microsecond, Nanosecond].map(|unit| DataType::Timestamp(unit, None));
    for count in [i64::MIN, -i64::MAX, i64::MAX] {
        let counts = cross_data::arrow_array::Int64Array::from(vec![count]);
        let days = Int32Array::from(vec![(count >> 32) as i32]);
        let times = units.iter().chain([&DataType::Date64]).map(|unit| arrow_cast::cast(&counts, unit));
        for times in times.chain([arrow_cast::cast(&days, &DataType::Date32)]) {
            let table = batch([("src", text_array(["a"])), ("dst", text_array(["b"])), ("time", times.unwrap())]);
            assert_fails(Import::batch(table).read(), &["row 1", "out of range"]);
        }
    }
}
