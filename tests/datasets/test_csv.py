"""CSV files as people save them."""

import pytest

from pedcore import load_dataset

HEADER = "image,x,y,width,height\n"


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "é.jpg,1.5,2,30,40\nb.jpg,,,,\n",
        "\ufeffimage,x,y,width,height\r\né.jpg,1.5,2,30,40\r\nb.jpg\r\n",
        "image,x,y,width,height\ré.jpg,1.5,2,30,40\rb.jpg,,,,",
        "sep=;\nimage;x;y;width;height\né.jpg;1,500;2;30;40\nb.jpg;;;;\n",
        "image\tx\ty\twidth\theight\né.jpg\t1,5\t2\t30\t40\nb.jpg\t\t\t\t\n",
        HEADER + '"é.jpg","1,5","2","30","40"\n"b.jpg","","","",""\n',
        "People, by image,,,\n\n" + HEADER + "\n,,,,\né.jpg,1.5,2,30,40\n \nb.jpg,,,,\n\n",
        " File Name , X , Y , Width (px) , HEIGHT,\n é.jpg , 1.5 , 2 , 30 , 40,\nb.jpg, , , , ,\n",
        'note,h,w,y,x,image\n"one,\ntwo",40,30,2,1.5,é.jpg\n,,,,,b.jpg\n',
        "filename,width,height,class,xmin,ymin,xmax,ymax\né.jpg,640,480,person,1.5,2,31.5,42\nb.jpg,640,480,car,1,1,5,5",
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\nperson,1.5,2,30,40,é.jpg\ncar,1,1,5,5,b.jpg",
        "image,x,y,w,h,class\né.jpg,1.5,2,30,40,Person.\nb.jpg,1,1,5,5,car",
        "image,x,y,w,h,class\né.jpg,1.5,2,30,40,\uff50erson\nb.jpg,1,1,5,5,car",
        "image,cx,cy,w,h,ignore\né.jpg,16.5,22,30,40,FALSE\nb.jpg,9,9,4,4,TRUE\n",
    ],
)
def test_same_boxes_however_saved(put, text):
    data = load_dataset(put("labels.CSV", text))
    assert {sample.name: sample.boxes.tolist() for sample in data} == {"é.jpg": [[1.5, 2, 30, 40]], "b.jpg": []}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a.jpg,1,2,3,4\n", "no header"),
        ("a.jpg,1.5,2,3,4\n" + HEADER, "line 1: a row of data stands above the header on line 2"),
        ("image,x,y,x,width,height\n", "line 1: the header must name the column 'x' once"),
        ("Title\n" + HEADER + "\na.jpg,1,2,3,4\na.jpg,1,two,3,4\n", "line 5: y must be a plain, finite number"),
        (HEADER + "a.jpg,1,2,3,4\n" * 700 + "a.jpg,nan,nan,nan,nan\n", "line 702: x must be"),
        (HEADER + "a.jpg,1,2,3,-1\n", "line 2: a box's width and height"),
        (HEADER + "a.jpg,1,2,3\n", "line 2: a box needs four"),
        (HEADER + "a.jpg,1,5,2,3,4\n", "line 2: 6 cells under 5 headings"),
        (HEADER + ",1,2,3,4\n", "line 2: the image's name is missing"),
        (HEADER + '"a.jpg,1,2,3,4\nb.jpg,1,2,3,4\n', "bad CSV"),
        (HEADER + 'a.jpg,"1,234",2,3,4\n', "line 2: the comma in '1,234' may mark decimals or thousands"),
        ("image;x;y;w;h\na.jpg;1.234;2;3;4\na.jpg;1,5;2;3;4\n", "line 3: '1,5' has a comma but '1.234' on line 2"),
        ("image,x,y,w,h,width,height\na.jpg,1,2,3,4,90,60\na.jpg,1,2,3,4,60,90", "line 3: a.jpg has another width"),
        (HEADER + "a.jpg,0.1,0.2,0.3,0.4\n", "give pixels"),
        ((HEADER + "é.jpg,1,2,3,4\n").encode("cp1252"), "line 2: this is not UTF-8"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_what_is_bad_or_ambiguous_is_named(put, content, message):
    with pytest.raises(ValueError, match=rf"labels\.csv.*{message}"):
        load_dataset(put("labels.csv", content))


@pytest.mark.parametrize("row", ["b.jpg;1;2;30;60", '"b.jpg,1,2,30,60"', "b.jpg 1 2 30 60", "Total,,,,"])
def test_a_stray_row_does_not_pass_for_an_image_without_people(put, row):
    with pytest.raises(ValueError, match=r"labels\.csv, line 3: .* is no image"):
        load_dataset(put("labels.csv", f"{HEADER}a.jpg,1,2,30,60\n{row}\n"))
