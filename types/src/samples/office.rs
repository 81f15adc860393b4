//! The parts of Office Open XML documents (ECMA-376).

use super::{COLUMNS, Entry, SHEET, escape_xml, rows};

pub(super) const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
pub(super) const DOCX: &str =
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
pub(super) const PPTX: &str =
    "application/vnd.openxmlformats-officedocument.presentationml.presentation";
const SCHEMAS: &str = "http://schemas.openxmlformats.org";
const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

struct Part {
    name: &'static str,
    /// The end of its content type.
    kind: &'static str,
    xml: String,
    /// The type and name of each part that it refers to, as `rId1` and so on.
    links: &'static [(&'static str, &'static str)],
}

pub(super) fn workbook(text: &str) -> Vec<Entry> {
    let main = format!("xmlns=\"{SCHEMAS}/spreadsheetml/2006/main\"");
    let mut strings = Vec::new();
    let mut shared = |text: &str| {
        strings.push(format!("<si><t>{}</t></si>", escape_xml(text)));
        format!(" t=\"s\"><v>{}</v>", strings.len() - 1)
    };
    let number = |number: u8| format!("><v>{number}</v>");
    let mut table = vec![COLUMNS.map(&mut shared)];
    for (id, name, amount, note) in rows(text) {
        table.push([number(id), shared(name), number(amount), shared(note)]);
    }
    let lines = table.iter().zip(1..).map(|(cells, row)| {
        let cells =
            cells.iter().zip('A'..).map(|(it, column)| format!("<c r=\"{column}{row}\"{it}</c>"));
        format!("<row r=\"{row}\">{}</row>", cells.collect::<String>())
    });
    let sheet = format!(
        "<worksheet {main}><dimension ref=\"A1:D4\"/><sheetData>{}</sheetData></worksheet>",
        lines.collect::<String>()
    );
    let book = format!(
        "<workbook {main} xmlns:r=\"{RELATIONSHIPS}\"><bookViews><workbookView/></bookViews>\
         <sheets><sheet name=\"{SHEET}\" sheetId=\"1\" r:id=\"rId1\"/></sheets></workbook>"
    );
    let format = "<xf numFmtId=\"0\" fontId=\"0\" fillId=\"0\" borderId=\"0\"";
    let styles = format!(
        "<styleSheet {main}><fonts><font><sz val=\"11\"/><name val=\"Calibri\"/></font></fonts>\
         <fills><fill><patternFill patternType=\"none\"/></fill>\
         <fill><patternFill patternType=\"gray125\"/></fill></fills><borders><border/></borders>\
         <cellStyleXfs>{format}/></cellStyleXfs><cellXfs>{format} xfId=\"0\"/></cellXfs>\
         <cellStyles><cellStyle name=\"Normal\" xfId=\"0\" builtinId=\"0\"/></cellStyles></styleSheet>"
    );
    let links = &[
        ("worksheet", "worksheets/sheet1.xml"),
        ("sharedStrings", "sharedStrings.xml"),
        ("styles", "styles.xml"),
    ];
    let strings = format!("<sst {main}>{}</sst>", strings.concat());
    package(
        "spreadsheetml",
        vec![
            Part { name: "xl/workbook.xml", kind: "sheet.main", xml: book, links },
            Part { name: "xl/worksheets/sheet1.xml", kind: "worksheet", xml: sheet, links: &[] },
            Part { name: "xl/sharedStrings.xml", kind: "sharedStrings", xml: strings, links: &[] },
            Part { name: "xl/styles.xml", kind: "styles", xml: styles, links: &[] },
        ],
    )
}

/// A heading, the text and a table. Editors look the usual styles up by name.
pub(super) fn document(text: &str) -> Vec<Entry> {
    let main = format!("xmlns:w=\"{SCHEMAS}/wordprocessingml/2006/main\"");
    let paragraph = |style: &str, text: &str| {
        let run = format!("<w:r><w:t>{}</w:t></w:r>", escape_xml(text));
        format!("<w:p><w:pPr><w:pStyle w:val=\"{style}\"/></w:pPr>{run}</w:p>")
    };
    let row = |cells: [&str; 4]| {
        let cells = cells.map(|cell| format!("<w:tc>{}</w:tc>", paragraph("Normal", cell)));
        format!("<w:tr>{}</w:tr>", cells.concat())
    };
    let rows = rows("a note")
        .map(|(id, name, amount, note)| row([&id.to_string(), name, &amount.to_string(), note]));
    let body = format!(
        "<w:document {main}><w:body>{}{}<w:tbl><w:tblPr/><w:tblGrid>{}</w:tblGrid>{}{}</w:tbl>{}\
         <w:sectPr><w:pgSz w:w=\"12240\" w:h=\"15840\"/><w:pgMar w:top=\"1440\" w:right=\"1440\" \
         w:bottom=\"1440\" w:left=\"1440\"/></w:sectPr></w:body></w:document>",
        paragraph("heading1", "Sample"),
        paragraph("Normal", text),
        "<w:gridCol w:w=\"2000\"/>".repeat(COLUMNS.len()),
        row(COLUMNS),
        rows.concat(),
        paragraph("Normal", "The end."),
    );
    let style = |kind: &str, name: &str| {
        let (id, is_default) = (name.replace(' ', ""), u8::from(name == "Normal"));
        format!(
            "<w:style w:type=\"{kind}\" w:default=\"{is_default}\" w:styleId=\"{id}\">\
             <w:name w:val=\"{name}\"/></w:style>"
        )
    };
    let names = "Normal|Title|heading 1|heading 2|heading 3|List Bullet|List Number|Quote|caption";
    let styles: String = names.split('|').map(|name| style("paragraph", name)).collect();
    let styles = format!("<w:styles {main}>{styles}{}</w:styles>", style("table", "Table Grid"));
    let links = &[("styles", "styles.xml")];
    package(
        "wordprocessingml",
        vec![
            Part { name: "word/document.xml", kind: "document.main", xml: body, links },
            Part { name: "word/styles.xml", kind: "styles", xml: styles, links: &[] },
        ],
    )
}

/// One slide with a title and the text, and two layouts for new slides.
pub(super) fn presentation(text: &str) -> Vec<Entry> {
    let part = |name, kind, root: &str, content: String, links| {
        let xml = format!(
            "<p:{root} xmlns:p=\"{SCHEMAS}/presentationml/2006/main\" \
             xmlns:a=\"{SCHEMAS}/drawingml/2006/main\" xmlns:r=\"{RELATIONSHIPS}\">{content}</p:{root}>"
        );
        Part { name, kind, xml, links }
    };
    let shape = |id: u32, placeholder: &str, text: &str| {
        format!(
            "<p:sp><p:nvSpPr><p:cNvPr id=\"{id}\" name=\"Text {id}\"/><p:cNvSpPr/>\
             <p:nvPr><p:ph {placeholder}/></p:nvPr></p:nvSpPr><p:spPr><a:xfrm>\
             <a:off x=\"500000\" y=\"{}\"/><a:ext cx=\"8000000\" cy=\"1200000\"/></a:xfrm></p:spPr>\
             <p:txBody><a:bodyPr/><a:p><a:r><a:t>{}</a:t></a:r></a:p></p:txBody></p:sp>",
            (id - 1) * 1_300_000,
            escape_xml(text)
        )
    };
    let shapes = |text: &str| {
        format!(
            "<p:cSld name=\"Sample\"><p:spTree><p:nvGrpSpPr><p:cNvPr id=\"1\" name=\"\"/>\
             <p:cNvGrpSpPr/><p:nvPr/></p:nvGrpSpPr><p:grpSpPr/>{}{}</p:spTree></p:cSld>",
            shape(2, "type=\"title\"", "Sample"),
            shape(3, "type=\"body\" idx=\"1\"", text)
        )
    };
    let lists = "<p:sldMasterIdLst><p:sldMasterId id=\"2147483648\" r:id=\"rId1\"/></p:sldMasterIdLst>\
        <p:sldIdLst><p:sldId id=\"256\" r:id=\"rId2\"/></p:sldIdLst>\
        <p:sldSz cx=\"9144000\" cy=\"6858000\"/><p:notesSz cx=\"6858000\" cy=\"9144000\"/>";
    let master = shapes("")
        + "<p:sldLayoutIdLst><p:sldLayoutId id=\"2147483649\" r:id=\"rId1\"/>\
           <p:sldLayoutId id=\"2147483650\" r:id=\"rId2\"/></p:sldLayoutIdLst>";
    const FIRST: (&str, &str) = ("slideLayout", "../slideLayouts/slideLayout1.xml");
    const SECOND: (&str, &str) = ("slideLayout", "../slideLayouts/slideLayout2.xml");
    const MASTER: (&str, &str) = ("slideMaster", "../slideMasters/slideMaster1.xml");
    const TOP: &[(&str, &str)] =
        &[("slideMaster", "slideMasters/slideMaster1.xml"), ("slide", "slides/slide1.xml")];
    let layout = |name| part(name, "slideLayout", "sldLayout", shapes(""), &[MASTER]);
    package(
        "presentationml",
        vec![
            part("ppt/presentation.xml", "presentation.main", "presentation", lists.into(), TOP),
            part("ppt/slides/slide1.xml", "slide", "sld", shapes(text), &[SECOND]),
            part(
                "ppt/slideMasters/slideMaster1.xml",
                "slideMaster",
                "sldMaster",
                master,
                &[FIRST, SECOND],
            ),
            layout("ppt/slideLayouts/slideLayout1.xml"),
            layout("ppt/slideLayouts/slideLayout2.xml"),
        ],
    )
}

/// Adds the list of content types and the relationships. The first part is the main one.
fn package(family: &str, parts: Vec<Part>) -> Vec<Entry> {
    let entry = |name: &str, xml: &str| {
        Entry::file(name, format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{xml}"))
    };
    let prefix = "application/vnd.openxmlformats";
    let overrides = parts.iter().map(|Part { name, kind, .. }| {
        let content_type = format!("{prefix}-officedocument.{family}.{kind}+xml");
        format!("<Override PartName=\"/{name}\" ContentType=\"{content_type}\"/>")
    });
    let types = format!(
        "<Types xmlns=\"{SCHEMAS}/package/2006/content-types\">\
         <Default Extension=\"rels\" ContentType=\"{prefix}-package.relationships+xml\"/>\
         <Default Extension=\"xml\" ContentType=\"application/xml\"/>{}</Types>",
        overrides.collect::<String>()
    );
    let mut entries = vec![
        entry("[Content_Types].xml", &types),
        entry("_rels/.rels", &relationships(&[("officeDocument", parts[0].name)])),
    ];
    for Part { name, xml, links, .. } in &parts {
        entries.push(entry(name, xml));
        if let Some((folder, file)) = name.rsplit_once('/').filter(|_| !links.is_empty()) {
            entries.push(entry(&format!("{folder}/_rels/{file}.rels"), &relationships(links)));
        }
    }
    entries
}

fn relationships(links: &[(&str, &str)]) -> String {
    let links = links.iter().zip(1..).map(|((kind, target), id)| {
        format!(
            "<Relationship Id=\"rId{id}\" Type=\"{RELATIONSHIPS}/{kind}\" Target=\"{target}\"/>"
        )
    });
    let links: String = links.collect();
    format!("<Relationships xmlns=\"{SCHEMAS}/package/2006/relationships\">{links}</Relationships>")
}
