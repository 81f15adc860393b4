//! A PDF file of one page.

pub(super) fn pdf(text: &str) -> Vec<u8> {
    let lines = text.lines().map(|line| {
        format!("({}) Tj T*\n", line.replace('\\', "\\\\").replace('(', "\\(").replace(')', "\\)"))
    });
    let page = format!("BT /F1 11 Tf 14 TL 72 720 Td\n{}ET", lines.collect::<String>());
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R \
         /Resources << /Font << /F1 5 0 R >> >> >>",
        &format!("<< /Length {} >>\nstream\n{page}\nendstream", page.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        "<< /Title (Sample) /Author (Sample) >>",
    ];
    let size = objects.len() + 1;
    let mut file = String::from("%PDF-1.4\n");
    let mut offsets = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (index, object) in objects.iter().enumerate() {
        offsets += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{} 0 obj\n{object}\nendobj\n", index + 1);
    }
    let trailer = format!("trailer\n<< /Size {size} /Root 1 0 R /Info 6 0 R >>");
    format!("{file}{offsets}{trailer}\nstartxref\n{}\n%%EOF\n", file.len()).into_bytes()
}
